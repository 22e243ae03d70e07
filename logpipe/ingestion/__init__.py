"""Finds recordings, labels them, reads them side by side and hands batches to the store."""
