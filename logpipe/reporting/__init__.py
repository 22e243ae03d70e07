"""Results of the analyses as pages, plots and text."""
