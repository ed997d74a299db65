"""Files in, passages and questions out."""
