"""Are the causes right? Each is planted in a working run on real documents, then diagnosed."""
