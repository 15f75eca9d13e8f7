"""Comparing pilots: duels, tournaments, ratings and payoff matrices."""
