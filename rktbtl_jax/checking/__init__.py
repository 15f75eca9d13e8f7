"""Checks of a user's game that play whole matches."""
