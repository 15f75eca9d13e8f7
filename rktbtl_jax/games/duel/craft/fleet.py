"""`params.craft`: which design each seat flies, and what modules are like."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.record import Part, Record, number, part
from rktbtl_jax.games.duel.craft.design import Design
from rktbtl_jax.games.duel.craft.picture import BUNDLED, load_design, picture_of
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import entry

CATALOGUES = {"random": 8192, "unseen": 1000, "bundled": len(BUNDLED)}  # with their sizes


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Drawn:
    """A design that each match's key picks from the catalogue of this name."""

    name: str
    reach: float = 4.7  # no design in a catalogue has more

    @property
    def is_shared(self) -> bool:
        """Whether both seats get the same design, and so meet on equal terms."""
        return self.name == "bundled"


def _design(given: Any) -> Design | Drawn:
    if isinstance(given, Design | Drawn):
        return given
    return Drawn(given) if isinstance(given, str) and given in CATALOGUES else load_design(given)


def _designs(given: Any) -> tuple[Design | Drawn, ...]:
    sources = given if type(given) in {list, tuple} else [given]
    if not 1 <= len(sources) <= 2:
        raise InputError(f"craft takes one design, or one for each seat, not {len(sources)}")
    designs = [_design(source) for source in sources]
    leaves, structure = jax.tree.flatten((designs[0], designs[-1]))
    if len(shapes := {jnp.shape(leaf) for leaf in leaves} - {()}) > 1:
        raise InputError(f"the two seats' batches of designs differ in size: {sorted(shapes)}")
    with jax.ensure_compile_time_eval():
        return jax.tree.unflatten(structure, jnp.broadcast_arrays(*leaves) if leaves else [])


class Fleet(Record, field_kind="craft parameter"):
    core: Array = number(0.3, "", 0.01, 100, "mass of the core, as a share of `mass`")
    armour: Array = number(0.4, "", 0.01, 100, "mass of armour")
    fragile: Array = number(0.1, "", 0.01, 100, "mass of a fragile block")
    tank: Array = number(0.25, "", 0.01, 100, "mass of a tank, whatever it holds")
    leg: Array = number(0.1, "", 0.01, 100, "mass of a leg")
    thruster: Array = number(0.15, "", 0.01, 100, "mass of a thruster")
    core_fuel: Array = number(1.0, "", 0, 100, "what the core holds, as a share of `fuel`")
    tank_fuel: Array = number(0.6, "", 0, 100, "what each tank holds")
    least_lever: Array = number(0.23, "modules", 0, 20, "a turn lights no thruster with less")
    afterburn: Array = number(0.25, "s", 0, 100, "that a lost thruster goes on burning")
    designs: tuple[Design | Drawn, ...] = part(_designs, "dart")  # by seat

    @property
    def reach(self) -> Array:
        """The radius of a circle around either design, in modules."""
        return jnp.maximum(*(design.reach for design in self.designs))


def read_craft(given: Any) -> Fleet | None:
    """Return the fleet of a design, a pair or a table. None and "rocket" are the classic rocket."""
    if given is None or isinstance(given, Fleet):
        return given
    if isinstance(given, Mapping):
        return Fleet(**given) if given else None
    return None if names_the_rocket(given) else Fleet(designs=given)


def names_the_rocket(given: Any) -> bool:
    return isinstance(given, str | list) and given in ("rocket", ["rocket"])


def craft_table(fleet: Fleet | None) -> dict[str, Any]:
    """Return what `read_craft` makes it from again, with no need for any file."""
    if fleet is None:
        return {}
    designs = [d.name if isinstance(d, Drawn) else picture_of(d.grid) for d in fleet.designs]
    return {"designs": designs, **fleet.to_dict()}


def _with_designs(from_file: Any, designs: Any) -> Any:
    """Designs from a flag take the place of a file's, whose other numbers stay."""
    if isinstance(designs, Mapping | Fleet):
        return designs
    has_numbers = isinstance(from_file, Mapping) and from_file and not names_the_rocket(designs)
    return {**from_file, "designs": designs} if has_numbers else designs


def _check_stored(table: Any) -> None:
    """A policy or a replay comes from others, and so may name no file to open."""
    for design in entry(table, "designs", list):
        if not isinstance(design, str) or not ("\n" in design or design in CATALOGUES):
            raise InputError("its craft must be given as pictures")


def _described(fleet: Fleet) -> Iterator[str]:
    yield f"craft {' and '.join(dict.fromkeys(map(name_of, fleet.designs)))}"
    yield from fleet.differences("craft.")


def name_of(design: Design | Drawn) -> str:
    if isinstance(design, Drawn):
        return design.name
    if any(np.ptp(words) for words in design.words):
        return "of several designs"
    picture = picture_of(jax.tree.map(lambda leaf: np.ravel(leaf)[0], design).grid)
    return _bundled_names().get(picture) or "/".join(picture.split())


@functools.cache
def _bundled_names() -> Mapping[str, str]:
    return {picture_of(load_design(name).grid): name for name in BUNDLED}


CRAFT = Part(read_craft, None, craft_table, _check_stored, _described, _with_designs, {"": Fleet})
