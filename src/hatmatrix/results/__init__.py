"""Thin objects that label, cache and delegate."""
