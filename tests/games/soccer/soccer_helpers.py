"""Matches of soccer as NumPy arrays, and crowds of them."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.games import soccer
from rktbtl_jax.sim.stepping import start_each
from tests.helpers import KEY

DEFAULT = rk.make("soccer")
BATCH = 512  # most tests share it, and so share their compiled programs


def objects(state):
    return [*state.ships, state.ball, *(bullet for own in state.bullets for bullet in own)]


def arrays(state, params):
    """Each is [..., objects], in float64. Points are complex."""
    state, p = jax.device_get((state, params))
    each, seats = objects(state), len(state.ships)

    def column(name):
        return np.stack([getattr(o, name) for o in each], -1).astype(float)

    def by_kind(ship, ball, bullet):
        values = [ship] * seats + [ball] + [bullet] * (len(each) - seats - 1)
        return np.stack(np.broadcast_arrays(*values), -1).astype(float)

    there = [getattr(o, "flies", np.ones_like(state.playing)) for o in each]
    return SimpleNamespace(
        at=column("x") + 1j * column("y"),
        velocity=column("vx") + 1j * column("vy"),
        radius=by_kind(p.ship_radius, p.ball_radius, 0),
        mass=by_kind(p.ship_mass, p.ball_mass, p.bullet_mass),
        is_there=np.stack(there, -1),
        solids=seats + 1,
    )


def energy(state, params):
    seen = arrays(state, params)
    return (seen.mass * abs(seen.velocity) ** 2).sum(-1) / 2


def gaps(state, params):
    """[..., objects, solids]: from rim to rim, and infinite to itself or from what is absent."""
    seen = arrays(state, params)
    at, radius = seen.at[..., None, : seen.solids], seen.radius[..., None, : seen.solids]
    gap = abs(seen.at[..., None] - at) - seen.radius[..., None] - radius
    return np.where(seen.is_there[..., None] & ~np.eye(*gap.shape[-2:], dtype=bool), gap, np.inf)


def stage(ships=(), ball=None, params=DEFAULT, batch=(BATCH,)):
    """Ships that are left out are parked along the top wall."""
    parked = [soccer.Ship(x=-45.0 + 9 * seat, y=params.height / 2 - 4) for seat in params.seats]
    ball = ball or soccer.Ball(y=6 - params.height / 2)
    state = soccer.place([*ships, *parked[len(ships) :]], ball, params)
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, batch), state)


def play(state, ticks, params=DEFAULT, actions=()):
    """The first seats hold these actions."""
    held = np.zeros((*state.tick.shape, len(params.teams)), np.int32)
    held[..., : len(actions)] = actions
    for _ in range(ticks):
        state = rk.step(state, held, params)
    return state


def each_match(params):
    """With parameters of its own for each match, all worlds share one compiled program."""
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (BATCH,)), params)


starts = jax.jit(lambda params: start_each(rk.reset, jax.random.split(KEY, BATCH), params))


def crowd(rng, params, speed=60):
    """Ships and the ball, close together but apart, beside a corner and a goal."""
    p, solids = jax.device_get(params), len(params.teams) + 1
    size = 2.15 * np.maximum(p.ship_radius, p.ball_radius)
    cells = rng.permuted(np.tile(np.arange(12), (BATCH, 1)), axis=1)[:, :solids].T
    x = p.width / 2 - size * (cells % 4 + rng.uniform(0.47, 0.53, cells.shape))
    y = p.height / 2 - size * (cells // 4 + rng.uniform(0.47, 0.53, cells.shape))
    x, y = (each * rng.choice([-1, 1], BATCH) for each in (x, y))
    vx, vy = rng.normal(0, speed, (2, *cells.shape)) * rng.random(BATCH)
    headings = rng.uniform(-np.pi, np.pi, cells.shape)
    *ships, ball = map(soccer.Ship, x, y, vx, vy, headings)
    return soccer.place(ships, soccer.Ball(ball.x, ball.y, ball.vx, ball.vy), params)


def random_actions(rng, params):
    return rng.integers(0, 16, (BATCH, len(params.teams)), np.int32)


def mirrored(state):
    """The mirror image, with the teams swapped."""

    def flip(each):
        each = each.replace(x=-each.x, vx=-each.vx)
        if not isinstance(each, soccer.Ship):
            return each
        return each.replace(heading=jnp.where(each.heading < 0, -np.pi, np.pi) - each.heading)

    state = state.replace(
        ships=tuple(map(flip, state.ships)),
        ball=flip(state.ball),
        bullets=tuple(tuple(map(flip, own)) for own in state.bullets),
        goals=state.goals[::-1],
    )
    return reseated(state, np.roll(range(len(state.ships)), len(state.ships) // 2))


def reseated(state, order):
    by_seat = {name: getattr(state, name) for name in ("ships", "bullets", "actions")}
    return state.replace(
        **{name: tuple(own[seat] for seat in order) for name, own in by_seat.items()}
    )


def swap_turns(actions):
    return actions & 12 | (actions & 1) << 1 | (actions & 2) >> 1
