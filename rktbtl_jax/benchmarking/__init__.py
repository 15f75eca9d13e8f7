"""Frozen suites, and the scores of pilots on them."""
