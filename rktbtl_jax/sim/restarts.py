"""Giving each match that has ended a start of its own, without drawing one for all the others."""

from collections.abc import Callable
from typing import Any

from jax import Array

from rktbtl_jax.core.batch import chosen
from rktbtl_jax.core.game import Game
from rktbtl_jax.speed.compaction import in_chunks
from rktbtl_jax.speed.kernel_choice import in_a_kernel
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.util.trees import Tree

_MATCHES_FOR_A_START, _LEAST_CHUNK = 64, 16


def with_fresh_starts(
    params: Game,
    draw: Callable[..., Tree],
    given: Any,
    goes_on: Array,
    matches: Tree,
    is_closure: bool = False,
) -> Tree:
    """Return `matches` where they go on, and elsewhere `draw(*given)`.

    Unless it `is_closure`, `draw` gets all its arrays from `given`, and can then skip more work.
    """
    expected = len(goes_on) // _MATCHES_FOR_A_START
    chunk = max(expected, _LEAST_CHUNK)
    if params.has_slow_reset and len(goes_on) > 2 * chunk:
        return in_chunks(draw, chunk, ~goes_on, given, matches)
    if is_closure and not in_a_kernel():
        return chosen(goes_on, matches, draw(*given))
    return where_needed(~goes_on, draw, given, matches, chunk=max(2 * expected, _LEAST_CHUNK))
