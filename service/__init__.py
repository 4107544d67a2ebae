"""The long-running service: a queue of changes, an HTTP interface and a web page."""
