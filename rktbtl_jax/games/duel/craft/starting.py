"""The craft with which a match starts."""

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.craft.catalogue import catalogue
from rktbtl_jax.games.duel.craft.design import Modules
from rktbtl_jax.games.duel.craft.fleet import Drawn, Fleet
from rktbtl_jax.games.duel.rocket import SEATS


def first_modules(key: Array, fleet: Fleet) -> tuple[Modules, ...]:
    """Return each seat's modules. Seat 1's are mirrored, so that both play the same game."""

    def of_seat(seat: int) -> Modules:
        if not isinstance(design := fleet.designs[seat], Drawn):
            return design.modules
        words = catalogue(design.name).words
        draw = 0 if design.is_shared else seat
        index = jax.random.randint(jax.random.fold_in(key, draw), (), 0, len(words[0]))
        return Modules(jnp.stack(words, -1)[index])

    first, second = map(of_seat, SEATS)
    return first, second.mirrored()
