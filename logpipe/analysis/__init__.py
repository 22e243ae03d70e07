"""Questions about stored runs, answered as typed results. Nothing here draws or prints."""
