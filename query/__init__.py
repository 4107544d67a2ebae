"""A release by name: gene names, groups, look-up and sequence search."""
