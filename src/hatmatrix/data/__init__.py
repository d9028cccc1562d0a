"""Frames, files and Dask tables as sources of re-iterable chunks."""
