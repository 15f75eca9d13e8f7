"""Craft: ships built of modules, which fly by their shape and break apart."""
