"""The triangular factor, and the arithmetic that makes and uses it."""
