"""The project folder: catalogue, pairs and releases."""
