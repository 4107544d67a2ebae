"""Errors, logs, compilation, allocation, files and arrays. It knows nothing of proteins."""
