"""Coverage and clusters, task planning and the roster of workers."""
