"""The smallest of games, for the tests of the trainer, the commands and the adapters."""

import jax
import jax.numpy as jnp

import rktbtl_jax as rk


class Track(rk.GameState):
    x: jax.Array  # [seats]


class Sprint(rk.Game):
    """The first to the line wins."""

    runners = rk.count(2, 1, 4, "seats")
    pedals = rk.count(1, 1, 8, "buttons; only the first moves a runner")
    lead = rk.number(0.0, "m", 0, 1, "head start of seat 0")
    throttle = rk.switch("a level for each button")
    time_limit = 1.0

    rules = "sprint-v1"
    pilots = {"runner": lambda key, state, seat, params: jnp.int32(1)}  # noqa: RUF012

    @property
    def teams(self):
        return tuple(range(self.runners))

    @property
    def buttons(self):
        return ("Run",) * self.pedals

    @property
    def has_throttle(self):
        return self.throttle

    def reset(self, key):
        return Track(x=(0.2 * jax.random.uniform(key, (self.runners,))).at[0].add(self.lead))

    def step(self, state, actions):
        return state.replace(x=state.x + 0.03 * (actions[:, 0] if self.throttle else actions & 1))

    def has_won(self, state, team):
        return state.x[team] >= 1

    def observe(self, state, seat):
        return {"x": state.x[seat], "other": state.x[seat - 1]}


class Crowd(Sprint):
    """A runner also sees each of the others, as the members of a group."""

    @property
    def field_groups(self):
        return {"rival": range(1, self.runners)}

    @property
    def default_fields(self):
        return "x", "other"

    def observe(self, state, seat):
        seen = super().observe(state, seat)
        for place in range(1, 4):
            gap = (state.x[(seat + place) % self.runners] - state.x[seat]) * (place < self.runners)
            seen |= {f"rival_{place}_gap": gap, f"rival_{place}_leads": gap > 0}
        return seen


def hurried():
    """With four choices. Random play seldom reaches the line in time, and a learner soon does."""
    return Sprint(pedals=2, time_limit=0.65)


# The settings of a run that takes a moment, from Python and as flags.
TINY = {"preset": "smoke", "game": Sprint}
TINY_FLAGS = "--preset=smoke", "--game=tests.sprint:Sprint"
