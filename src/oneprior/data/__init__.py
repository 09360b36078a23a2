"""From a file and a formula to columns of numbers."""
