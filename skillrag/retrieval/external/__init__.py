"""The user's own retriever: a Python function or object, or an HTTP endpoint."""
