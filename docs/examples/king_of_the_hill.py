"""A variant of the duel. Try `rktbtl play --game king_of_the_hill:KingOfTheHill` in this folder."""

import jax
import jax.numpy as jnp

import rktbtl_jax as rk


class HillState(rk.State):
    score: tuple[jax.Array, ...]  # by seat: seconds spent on the hill


class KingOfTheHill(rk.Params):
    """Hover inside the gold circle. The first to spend long enough there wins."""

    hill_y = rk.number(17.0, "m", 0, 1000, "height of the hill's centre")
    hill_radius = rk.number(3.5, "m", 0.1, 100, "of the hill")
    winning_score = rk.number(3.0, "s", 0.1, 1000, "on the hill, in all, that wins")
    time_limit = 20.0

    rules = "king-of-the-hill-v1"

    def reset(self, key):
        return HillState(**vars(super().reset(key)), score=(0.0, 0.0))

    def step(self, state, actions):
        state = super().step(state, actions)
        gains = [jnp.where(self.is_on_the_hill(state, seat), self.dt, 0) for seat in self.seats]
        return state.replace(score=tuple(map(jnp.add, state.score, gains)))

    def has_won(self, state, team):
        return state.score[team] >= self.winning_score

    def observe(self, state, seat):
        return super().observe(state, seat) | {
            "score": state.score[seat] / self.winning_score,
            "opponent_score": state.score[1 - seat] / self.winning_score,
        }

    def distance_to_the_hill(self, state, seat):
        rocket = state.rockets[seat]
        return jnp.hypot(rocket.x, rocket.y - self.hill_y)

    def is_on_the_hill(self, state, seat):
        is_inside = self.distance_to_the_hill(state, seat) < self.hill_radius
        return self.is_alive(state, seat) & is_inside

    # The rest is optional.

    def shaping(self, before, after, seat):
        """The duel's own leads to a kill and a landing. This leads to the hill."""

        def progress(state):
            nearness = -self.distance_to_the_hill(state, seat) / self.arena_half_width
            return nearness + state.score[seat] / self.winning_score

        return progress(after) - progress(before)

    def gauges(self, state, team):
        fuel = super().gauges(state, team)["fuel"]
        return {"fuel": fuel, "score": state.score[team] / self.winning_score}

    def draw(self, canvas, state):
        super().draw(canvas, state)
        canvas.disc("#ffc93c38", 0, self.hill_y, self.hill_radius)
