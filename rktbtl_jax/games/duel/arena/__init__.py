"""Arenas: what a match has beyond the classic duel. Each feature is None when it is off."""
