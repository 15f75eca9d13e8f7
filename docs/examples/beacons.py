"""A cooperative game. Try `python -m training.ppo --game beacons:Beacons` in this folder."""

import jax
import jax.numpy as jnp

import rktbtl_jax as rk


class Line(rk.GameState):
    x: jax.Array  # [seats]


def haste(before, after, seat, params):
    """A win pays the share of the time that is left."""
    return rk.rewards.win(before, after, seat, params) * (1 - after.tick / params.tick_limit)


class Beacons(rk.Game):
    """Two partners must each reach a different beacon, and neither can see the other."""

    distance = rk.number(3.0, "m", 1, 10, "from the middle to each beacon")
    speed = rk.number(3.0, "m/s", 0.1, 20, "of a player")
    time_limit = 4.0

    rules = "beacons-v1"
    teams = (0, 0)  # one team, so they win or fail together
    buttons = (rk.Button("Left", ("A",)), rk.Button("Right", ("D",)))

    def reset(self, key):
        return Line(x=jax.random.uniform(key, (2,), minval=-0.5, maxval=0.5))

    def step(self, state, actions):
        x = state.x + ((actions >> 1 & 1) - (actions & 1)) * self.speed * self.dt
        return state.replace(x=jnp.clip(x, -self.distance, self.distance))

    def has_won(self, state, team):
        return (state.x.min() <= -self.distance) & (state.x.max() >= self.distance)

    def observe(self, state, seat):
        """It knows its seat, so partners can agree on who goes which way."""
        return {"x": state.x[seat] / self.distance, "seat": 2 * seat - 1}

    # The rest is optional.

    rewards = {"haste": haste}  # noqa: RUF012

    def training_defaults(self, randomised):
        return {"reward": "haste", "steps": 1_000_000}

    def shaping(self, before, after, seat):
        return 0.1 * (jnp.ptp(after.x) - jnp.ptp(before.x)) / self.distance

    def position(self, state, seat):
        return state.x[seat], 0.5 - seat

    def draw(self, canvas, state):
        edge = self.distance + 1
        canvas.show(-edge, -2, edge, 2)
        for side in (-1, 1):
            canvas.box("#ffc93c55", side * self.distance, 0, 0.8, 2)
        for seat in self.seats:
            canvas.disc(0, *self.position(state, seat), 0.3)
