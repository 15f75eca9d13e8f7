"""Turning any JAX function of a match into one GPU kernel, with a thread for each match."""
