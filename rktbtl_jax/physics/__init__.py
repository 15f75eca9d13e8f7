"""Planar rigid-body physics on arrays alone: nothing here knows of seats or winning.

The names below are public, and docs/physics.md describes them. Every operation is elementwise, so
the same code takes one match or a batch.
"""

from rktbtl_jax.physics.moving import move
from rktbtl_jax.physics.shapes import Box, Capsule, Disc, wall
from rktbtl_jax.physics.touching import Touch, touch
from rktbtl_jax.physics.vector import Vec, angle_of, direction, wrap

__all__ = [
    "Box",
    "Capsule",
    "Disc",
    "Touch",
    "Vec",
    "angle_of",
    "direction",
    "move",
    "touch",
    "wall",
    "wrap",
]
