"""What a match of soccer holds. Each leaf is one number, so a batch is a set of long vectors."""

import dataclasses
import enum
from typing import Any, Self

import jax
import numpy as np
from jax import Array

from rktbtl_jax.core.state import GameState
from rktbtl_jax.physics.vector import Vec


class Action(enum.IntFlag):
    NONE = 0
    LEFT = 1  # turns anticlockwise
    RIGHT = 2
    THRUST = 4
    FIRE = 8


def level_of(held: Array, button: Action) -> Array:
    """Return a button's level from 0 to 1, whether `held` is a mask or a throttle's levels."""
    if held.dtype.kind == "f":
        return held[..., button.bit_length() - 1]
    return (held & button.value != 0).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Moving:
    x: Any = 0.0
    y: Any = 0.0
    vx: Any = 0.0
    vy: Any = 0.0

    @property
    def position(self) -> Vec:
        return Vec(self.x, self.y)

    @property
    def velocity(self) -> Vec:
        return Vec(self.vx, self.vy)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Ball(Moving):
    pass


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Ship(Moving):
    heading: Any = 0.0  # from -pi to pi; 0 is along +x
    reload_ticks: Any = 0  # int32: until the gun is loaded


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Bullet(Moving):
    ticks_left: Any = 0  # int32; a bullet that is not in flight is all zeros

    @property
    def flies(self) -> Array:
        return self.ticks_left > 0


Bullets = tuple[Bullet, ...]  # of one ship


class State(GameState):
    ships: tuple[Ship, ...]  # by seat
    ball: Ball
    bullets: tuple[Bullets, ...]  # by the seat that fired them
    goals: tuple[Array, Array]  # int32, by team
    key_words: tuple[Array, Array]  # uint32: they decide the jitter of every kick-off
