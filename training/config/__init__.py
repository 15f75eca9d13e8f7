"""A run's settings: their table, their checks, and the part that compiled code reads."""
