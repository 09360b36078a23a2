"""Models that were written for other libraries."""
