"""A change to a project, from its input to its results."""
