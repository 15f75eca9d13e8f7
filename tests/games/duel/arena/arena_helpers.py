"""Staged arenas, and an arena's obstacles as NumPy rows."""

import jax
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.games.duel.arena.placing import Placed, laid_out
from rktbtl_jax.games.duel.arena.scene import absent
from tests.helpers import FAR_AWAY, replay, stage

TICKS = 300  # of every staged flight, so that all share one compiled program
_NEVER = 1e6
QUIET = {
    "terrain": {},
    "air": {"drag": 0, "spin_drag": 0, "wind": 0, "updraught": 0},
    "jars": {"interval": _NEVER},
    "transients": {"pause": _NEVER},
}


def quiet(gravity=0, **features):
    """`wild`, in which nothing happens but what is asked for."""
    arena = {name: numbers | features.get(name, {}) for name, numbers in QUIET.items()}
    return rk.Params(gravity=gravity, arena=arena)


def among(obstacles, a, b=FAR_AWAY, params=None):
    state = stage(a, b, params or quiet())
    terrain = [laid_out(Placed.of(each)) for each in obstacles] + [absent()] * (4 - len(obstacles))
    return state.replace(arena=state.arena._replace(terrain=tuple(terrain)))


def flown(state, params=None, action=0):
    return jax.device_get(replay(state, np.full((TICKS, 2), action), params or quiet()))


def capsules(obstacles):
    """Both copies of each: two ends [..., 2], the radius, the kind and whether it stands."""
    for each in jax.device_get(obstacles):
        middle = np.stack([each.x, each.y], -1)
        arm = np.stack([each.axis.x, each.axis.y], -1) * each.half_length[..., None]
        for flip, integrity in (([1, 1], each.right), ([-1, 1], each.left)):
            yield (
                (middle - arm) * flip,
                (middle + arm) * flip,
                each.radius,
                each.kind,
                integrity > 0,
            )


def to_segment(point, start, end, xp=np):
    along, offset = end - start, point - start
    share = xp.clip((offset * along).sum(-1) / ((along * along).sum(-1) + 1e-12), 0, 1)
    return xp.sqrt(((offset - share[..., None] * along) ** 2).sum(-1))
