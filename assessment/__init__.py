"""Calibration statistics, conformal thresholds and the verdict, in NumPy and SciPy alone."""
