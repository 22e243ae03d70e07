"""All analysis SQL, shipped as `logpipe.schemas`: migrations for tables, then views by topic."""
