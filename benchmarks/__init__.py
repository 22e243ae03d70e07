"""The benchmark, and the seeded logs that it and the tests read."""
