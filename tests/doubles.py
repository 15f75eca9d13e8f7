"""A game with teams of two, chance, and a scripted pilot: all that the examples lack."""

import jax
import jax.numpy as jnp
from sumo import Ring, Sumo

import rktbtl_jax as rk

LEFT, RIGHT, DOWN, UP = 1, 2, 4, 8


class GustyRing(Ring):
    key: jax.Array


def leaver(key, state, seat, params):
    """Runs out of the ring."""
    return jnp.where(state.position[seat, 0] < 0, LEFT, RIGHT)


class Doubles(Sumo):
    """Two against two, in gusts."""

    discs = 4
    teams = (0, 1, 0, 1)
    rules = "doubles-v1"
    pilots = {"leaver": leaver}  # noqa: RUF012
    gust = rk.number(0.0, "m/s", 0, 10, "of the random push on each disc in a tick")

    def reset(self, key):
        key, start_key = jax.random.split(key)
        return GustyRing(**vars(super().reset(start_key)), key=key)

    def step(self, state, actions):
        key, gust_key = jax.random.split(state.key)
        velocity = state.velocity + self.gust * jax.random.normal(gust_key, state.velocity.shape)
        return super().step(state.replace(key=key, velocity=velocity), actions)

    def has_won(self, state, team):
        own, other = (self.any_alive(state, self.seats_of(each)) for each in (team, 1 - team))
        return own & ~other
