"""The state of all the chosen runs: their newest numbers, findings, gaps and damage."""
