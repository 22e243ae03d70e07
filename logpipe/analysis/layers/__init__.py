"""A model's layers: their times, their groups, and how they correspond between two runs."""
