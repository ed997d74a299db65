"""The user's own documents and questions."""
