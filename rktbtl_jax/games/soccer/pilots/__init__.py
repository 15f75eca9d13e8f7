"""Scripted teams. They take every distance and speed from the parameters."""
