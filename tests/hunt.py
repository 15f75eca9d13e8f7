"""The smallest game with roles, and the smallest of one team."""

import flax.linen as nn
import jax.numpy as jnp

import rktbtl_jax as rk
from tests.sprint import Sprint

RUN, HOP = 1, 2


def eager(key, state, seat, params):
    return jnp.int32(RUN | HOP)


class Hunt(Sprint):
    """Two hounds race a hare. Each role has a button and a field of its own."""

    runners = 3
    time_limit = 0.65
    rules = "hunt-v1"
    teams = (0, 0, 1)
    roles = ("hound", "hound", "hare")
    buttons = (rk.Button("Run", roles=("hound",)), rk.Button("Hop", roles=("hare",)))
    pilots = {"eager": eager}  # noqa: RUF012

    def step(self, state, actions):
        return state.replace(x=state.x + 0.03 * (actions > 0))

    def has_won(self, state, team):
        return state.x[jnp.array(self.seats_of(team))].min() >= 1

    def observe(self, state, seat):
        own = {"ears": 0.5} if seat == 2 else {"mate": state.x[1 - seat]}
        return {"x": state.x[seat], **own}


def ground(before, after, seat, params):
    """Dense, and not the same when it is paid more often."""
    return after.x[seat] - before.x[seat] - 0.01


class Tandem(Sprint):
    """Both must reach the line."""

    rules = "tandem-v1"
    teams = (0, 0)
    rewards = {"ground": ground}  # noqa: RUF012

    def has_won(self, state, team):
        return state.x.min() >= 1

    def training_defaults(self, randomised):
        return {"reward": "ground"}


class Linear(nn.Module):
    """A user's network, for `--network`."""

    actions: int

    @nn.compact
    def __call__(self, observation):
        outputs = nn.Dense(self.actions + 1)(observation)
        return outputs[:, :-1], outputs[:, -1]


def pressing(role, choice, **options):
    """A policy for one role that always makes the same choice."""
    blank = rk.Policy.blank(Hunt(), role=role, hidden=[2], samples=False, **options)
    head = blank.weights["head"] | {"bias": 9.0 * (jnp.arange(3) == choice)}
    return blank.with_weights(blank.weights | {"head": head})
