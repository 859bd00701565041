"""Data sets as posts, and the DataModule that batches them."""
