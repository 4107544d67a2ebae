"""Holds shards of clusters and runs the master's tasks."""
