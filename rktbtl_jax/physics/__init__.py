"""Planar rigid-body physics on arrays alone: nothing here knows of seats or winning.

Every number is one scalar for one body and every operation is elementwise, so a batch is a set of
long contiguous vectors.
"""
