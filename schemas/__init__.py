"""The config, the description of a table, and every stored format."""
