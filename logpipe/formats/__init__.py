"""Bytes to model. A module or package per producer; `registry` lists them. No database here."""
