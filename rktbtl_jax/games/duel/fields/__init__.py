"""The tables of what a pilot can observe."""
