"""RKT.BTL, a duel between two rockets. Start reading at `game.py`, and then `tick.py`."""
