"""Rows to figures to page and PNG. Reads the public views only."""
