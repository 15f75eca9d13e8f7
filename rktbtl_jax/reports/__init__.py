"""Results of duels and tournaments, for people and for programs."""
