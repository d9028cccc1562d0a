"""The bridge to R: script export and the live comparison."""
