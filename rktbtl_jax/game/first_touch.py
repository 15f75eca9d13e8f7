"""The end of stage 1: a move that would run deep into a pad or a hull stops at first touch."""

from collections.abc import Sequence

from rktbtl_jax.game.bodies import Flyer, hull_shape, nearer_pad, pad_shape
from rktbtl_jax.game.params import Params
from rktbtl_jax.physics.sweep import Path, share_to_drop, taken_back

# The fewest moments that meet the sweep's guarantee at the default sizes, 80 m/s and 40 rad/s:
# a hull then closes on a pad by 1.99 m a tick (0.502 a moment is safe), and on a hull by 2.64
# (0.562 is safe).
_PAD_MOMENTS = 4
_HULL_MOMENTS = 5


def stop_at_first_touch(
    before: Sequence[Flyer], moved: Sequence[Flyer], params: Params
) -> list[Flyer]:
    hull = hull_shape(params)
    paths = [Path.between(start.body, end.body) for start, end in zip(before, moved, strict=True)]
    # Pads come first, so that a rocket which a pad has stopped is where the other one can hit it.
    a, b = (_stop_at_pad(path, params) for path in paths)
    dropped = share_to_drop(a, hull, b, hull, params.allowed_overlap, _HULL_MOMENTS)
    return [
        Flyer(flyer.rocket, taken_back(flyer.body, path, kept.shortened(dropped)))
        for flyer, path, kept in zip(moved, paths, (a, b), strict=True)
    ]


def _stop_at_pad(path: Path, params: Params) -> Path:
    pad = Path.at_rest(nearer_pad(path.start, params))
    dropped = share_to_drop(
        path, hull_shape(params), pad, pad_shape(params), params.allowed_overlap, _PAD_MOMENTS
    )
    return path.shortened(dropped)
