"""The duel's scripted pilots."""
