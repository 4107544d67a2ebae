"""Recall measured on a sample of a project's own sequences."""
