"""Statistics: free functions from a frozen fit to a record."""
