"""The DuckDB file: open, migrate, write, query. No format is named here."""
