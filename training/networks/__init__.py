"""Fitting a network to a run: its first weights, its precision, and its output layers."""
