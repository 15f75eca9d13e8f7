"""How the duel is drawn."""
