"""A network owns the architecture, and asks the method for its layers."""
