"""A run as a table, CSV or HTML."""
