"""Matplotlib figures. Import these modules only when a plot is asked for."""
