"""The game for other RL libraries. Each module imports its own library, which is an extra."""
