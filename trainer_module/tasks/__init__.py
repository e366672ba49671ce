"""A task owns the likelihood, the metrics and the served outputs."""
