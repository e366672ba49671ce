"""Keras layers. Those with weights are written once, for any linear operation."""
