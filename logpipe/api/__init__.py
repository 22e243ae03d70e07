"""The functions of `logpipe.__all__` that join an analysis to its output."""
