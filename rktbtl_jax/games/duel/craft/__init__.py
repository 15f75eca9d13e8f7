"""Craft: vehicles built of modules, which fly by their shape and break apart."""
