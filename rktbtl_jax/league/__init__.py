"""`rk.League`: the opponents and the aids of self-play, for any algorithm and any game."""
