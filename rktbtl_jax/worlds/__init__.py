"""Games by name, and their parameters as tables in files."""
