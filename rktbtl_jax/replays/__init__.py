"""One match as it was played: in memory, as a file, and checked against the rules."""
