"""The graph, the local runner and run history."""
