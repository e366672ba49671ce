"""Uses pushed models."""
