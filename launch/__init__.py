"""Starting workers: local, remote and on Dask."""
