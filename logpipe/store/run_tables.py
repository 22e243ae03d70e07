"""The tables that hold a run's rows as its reader made them.

Each has the name of a field of `Run`, which is a list of named tuples or a polars frame with the
table's columns.
"""

RUN_TABLES = ("tensors", "nodes", "links", "stages", "spans")
