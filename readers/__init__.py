"""Users' tables as Arrow batches, and their splits."""
