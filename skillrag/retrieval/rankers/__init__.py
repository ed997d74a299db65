"""One module for each retriever, named after it, that defines `RANKER`."""
