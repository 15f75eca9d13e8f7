"""Batches in which the stages that are usually skipped are needed by many matches at once."""

import jax
import numpy as np

import rktbtl_jax as rk
from benchmarks.agreement import are_alike
from rktbtl_jax.speed.compiling import Effort, big_program, with_effort

BUSY_ARENA = {
    "terrain": {"hazards": 1, "debris": 1, "hazard_time": 0.3},
    "air": {"interval": 0.1},
    "jars": {"interval": 0.1, "jitter": 0, "lifetime": 0.15, "radius": 2},
    "transients": {"pause": 0.05, "lifetime": 0.2, "crumbling": 0.1, "berth": 0},
    "missiles": {"reload": 0.05, "shield_time": 0.03, "damage": 0.4},
}


def scattered(params, matches):
    """Rockets anywhere, and from a crawl to 80 m/s. Half of the pairs are close together."""
    rng = np.random.default_rng(0)

    def rocket(x, y):
        pace = 10 ** rng.uniform(-2, 0, matches)
        vx, vy, omega = rng.uniform(-1, 1, (3, matches)) * pace * [[56], [56], [40]]
        theta, is_dead = rng.uniform(-3.1, 3.1, matches), rng.random(matches) < 0.15
        return rk.Rocket(x=x, y=y, vx=vx, vy=vy, theta=theta, omega=omega, death=6 * is_dead)

    (x, other_x), (y, other_y) = (
        rng.uniform(-15, 15, (2, matches)),
        rng.uniform(0, 27, (2, matches)),
    )
    near_x, near_y = rng.uniform(-4, 4, (2, matches))
    is_close = np.arange(matches) % 2 == 0
    other = np.where(is_close, x + near_x, other_x), np.where(is_close, y + near_y, other_y)
    keys = jax.random.split(jax.random.key(0), matches)
    return rk.place(rocket(x, y), rocket(*other), params, arena_key=keys)


def agreement_in_kernels(kernels, state, params, ticks):
    """The share of ticks that a batch under `kernels` plays as single matches do; and the end."""
    alone = big_program("single matches")(jax.vmap(rk.step, (0, 0, None)))
    rng, agrees = np.random.default_rng(0), []
    with kernels:
        together = jax.jit(lambda *given: rk.step(*given))
        for _ in range(ticks):
            actions = rng.integers(1024, size=(len(state.tick), len(params.teams)), dtype="i4")
            found = together(state, actions, params)
            with with_effort(Effort.NONE):
                state = alone(state, actions, params)
            agrees.append(are_alike(found, state))
    return np.mean(agrees), state
