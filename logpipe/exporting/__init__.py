"""The stored runs, for other tools."""
