"""A suite freezes a world, its starts and a ladder of opponents. Its file never changes."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.lineage import weights_digest
from rktbtl_jax.pilots.loading import load_bundled
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.util.files import read_toml
from rktbtl_jax.worlds.tables import World

_VERSION = 1
_FOLDER = Path(__file__).parent / "suites"
SUITES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


class Suite(NamedTuple):
    name: str
    game: str
    rules: str
    world: Mapping[str, Any]  # its tables, with every parameter
    seed: int
    matches: int  # against each opponent
    # By lasting name, from the easiest: the digest of a policy's weights, or of the recorded
    # matches in tests/data/suites that hold a scripted pilot to its decisions.
    ladder: Mapping[str, str]
    best_response: Mapping[str, Any]  # the trainer's settings
    from_scratch: Mapping[str, Any]  # and those that a new network needs too

    @property
    def digest(self) -> str:
        """SHA-256 of all the above."""
        return hashlib.sha256(json.dumps(self._asdict(), sort_keys=True).encode()).hexdigest()

    @property
    def params(self) -> Game:
        params = World(self.game, self.world).params()
        if params.rules != self.rules:
            raise InputError(f"{self.name} needs {self.rules}, and this release has {params.rules}")
        return params

    def opponents(self) -> list[Pilot]:
        pilots = [load_bundled(name) for name in self.ladder]
        for (name, digest), pilot in zip(self.ladder.items(), pilots, strict=True):
            if isinstance(pilot, Policy) and weights_digest(pilot) != digest:
                raise InputError(
                    f"the bundled {name} is not the one that {self.name} froze: "
                    "install rktbtl-jax again"
                )
        return pilots


def load_suite(name: str) -> Suite:
    if name not in SUITES:
        raise InputError(unknown_name("suite", str(name), SUITES))
    return Suite(name, **read_toml(_FOLDER / f"{name}.toml", "suite", _VERSION))


def suite_for(worlds: Iterable[tuple[str, Game]]) -> Suite:
    """Return the suite with the rules of these pilots' worlds, whatever their parameters."""
    by_rules, found = {suite.rules: suite for suite in map(load_suite, SUITES)}, {}
    choose = f"choose one with --suite, among {', '.join(SUITES)}"
    for label, world in worlds:
        if world.rules not in by_rules:
            raise InputError(f"{label} plays {world.rules}, and no suite has those rules: {choose}")
        found[world.rules] = f"{label} belongs to {by_rules[world.rules].name}"
    if len(found) > 1:
        raise InputError(f"{', but '.join(found.values())}: {choose}")
    return by_rules[next(iter(found))]
