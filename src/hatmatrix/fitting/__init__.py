"""Least squares, and the iterations that repeat it."""
