"""Results of the analyses, drawn. No chart queries, and one with nothing to show yields nothing."""
