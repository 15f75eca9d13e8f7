"""What no tick of a replay would show: a moved obstacle, or a block passed off as armour."""

from collections.abc import Iterator
from typing import Any

import jax

from rktbtl_jax.games.duel.craft.structure import parts_of
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.start import duel_start
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.util.trees import named

_parts_of = jax.jit(parts_of)


def start_checks(state: State, params: Physics) -> Iterator[tuple[str, Any, Any]]:
    if state.arena:
        drawn = named(jax.device_get(duel_start(state.arena.key, params).arena))
        for name, recorded in named(state.arena).items():
            if name.startswith("terrain") and not name.endswith(("right", "left")):
                yield f"the arena's {name}", recorded, drawn[name]
    for seat, craft in enumerate(state.craft or ()):
        computed = named(jax.device_get(_parts_of(craft.modules)))
        for name, recorded in named(craft.parts).items():
            yield f"seat {seat}'s mask of {name}", recorded, computed[name]
