"""Errors, files, imports and pytrees: plumbing that knows nothing of games."""
