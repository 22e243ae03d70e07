"""All that is known about single runs, fetched for many runs at once."""
