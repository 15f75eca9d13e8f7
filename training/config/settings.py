"""The settings of a run, and the presets. The league and the algorithm declare their own."""

import functools
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from rktbtl_jax.benchmarking.suite import SUITES
from rktbtl_jax.core.batch import MAX_SEED
from rktbtl_jax.core.game import Game
from rktbtl_jax.league.settings import AIDS, OPPONENTS, REWARD, SPACES, SPEED, LeagueSettings
from rktbtl_jax.pilots.network import MAX_WIDTH
from rktbtl_jax.pilots.usual import HIDDEN
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.util.settings import Setting, setting
from rktbtl_jax.worlds.registry import DEFAULT_GAME
from rktbtl_jax.worlds.settings_file import RECORDED, TABLES, params_from
from training.algorithm import Algorithm

# Each names only where it differs from the defaults below, and from a game's own.
PRESETS: Mapping[str, Mapping[str, Any]] = {
    "laptop": {},
    # Tuned on the plain duel, where it learns more than `laptop` does, and sooner.
    "quick": {
        "steps": 45_000_000,
        "gated": True,
        "decay_share": 0.4,
        "sample_share": 0.25,
        "minibatches": 16,
        "gae_lambda": 0.93,
        "wild_share": 0.5,
    },
    "accelerator": {
        "steps": 1_000_000_000,
        "matches": 8192,
        "hidden": (128, 128),
        "eval_matches": 1024,
    },
    "smoke": {
        "steps": 20_000,
        "matches": 32,
        "horizon": 16,
        "minibatches": 2,
        "hidden": (16,),
        "opponents": (),
        "past_share": 0.75,
        "pool_size": 4,
        "eval_opponent": "idle",
        "eval_matches": 16,
        "reports": 4,
    },
}

# Over the `accelerator` preset, for PPO without memory. A GPU spends much of a round on launching
# kernels, so this one has few decisions in a row, and few gradient steps, which are longer.
SHORT_ROUND: Mapping[str, Any] = {
    "matches": 16_384,
    "horizon": 16,
    "minibatches": 9,
    "sample_share": 0.25,
}
SHORT_ROUND_RATE = 2.4  # times the usual learning rate

# Over a game's own defaults, for a network with memory. Its minibatches hold whole sequences.
RECURRENT: Mapping[str, Any] = {"minibatches": 8}
# The same with a throttle. A larger entropy bonus would keep every level at its widest.
THROTTLED: Mapping[str, Any] = {"entropy_weight": 0.005}

# Stands in a settings file for a pilot or a reward that was given as a Python object.
FROM_PYTHON = "<given from Python>"

MAX_RUNS = 1024
MAX_BATCH = 2**25  # decisions in one update; their observations alone then take 4 GB

RUN, WORLD, NETWORK, SWEEPS, REPORTS = "Run", "World", "Network", "Sweeps", "Reports"
_run = functools.partial(setting, group=RUN)
_network = functools.partial(setting, group=NETWORK)
_report = functools.partial(setting, group=REPORTS)


class Settings(LeagueSettings):
    """The checked settings of a run. `schema_for` adds those of its algorithm."""

    algorithm: ClassVar[type[Algorithm]]
    horizon: int  # every algorithm has it
    vary: Mapping[str, tuple[Any, ...]] = {}

    steps: int = _run(
        90_000_000, "Agent decisions, rounded up to whole rounds.", 1, 1e15, main=True
    )
    seed: int = _run(0, "The same seed gives the same run.", 0, MAX_SEED, main=True)
    preset: str = _run(
        "auto",
        f"Sizes: {', '.join(PRESETS)}, or auto for the device and the game.",
        choices=["auto", *PRESETS],
        main=True,
    )
    start_from: str = _run(
        "", "A policy to go on from, with its layers, fields and period.", names="pilot"
    )
    exploit: str = _run("", "Train and report against this frozen pilot alone.", names="pilot")
    seeds: int = setting(
        1, "Train a run for each of this many seeds, from seed up.", 1, MAX_RUNS, group=SWEEPS
    )
    suite: str = setting(
        "", "Score each run on this suite, once it has ended.", choices=["", *SUITES], group=SWEEPS
    )
    worlds: tuple[Any, ...] = setting(
        (), "More worlds to train in at once, as settings files.", group=WORLD
    )
    exploiter_steps: int = setting(
        15_000_000,
        "Steps for training each exploiter, on top of the run's own.",
        1,
        1e10,
        group=OPPONENTS,
    )

    hidden: tuple[int, ...] = _network(
        HIDDEN, "Widths of the hidden layers.", 1, MAX_WIDTH, main=True
    )
    memory: int = _network(0, "Width of a recurrent core; 0 for none.", 0, MAX_WIDTH)
    gated: bool = _network(False, "Multiply each hidden unit by a learned gate.")
    layer_norm: bool = _network(False, "Normalise each hidden layer.")
    group_width: int = _network(
        0,
        "Width of the encoding of each mate or other member of a group; 0 for none.",
        0,
        MAX_WIDTH,
    )
    network: str = _network("", "A flax module of your own, as module:Class.")
    shared_network: bool = _network(False, "Train one network for all of a game's roles.")
    samples: bool = _network(True, "The saved policy draws its actions, or takes the likeliest.")
    half_precision: bool = _network(False, "Multiply between hidden layers in bfloat16.")

    eval_opponent: str = _report("", "The fixed opponent in the progress reports.", names="pilot")
    eval_matches: int = _report(256, "Matches against it for each report.", 1, 2**20)
    reports: int = _report(30, "Times in a run to evaluate, log and save.", 1, 10_000)
    replays: int = _report(4, "Reports, from first to last, that also save a match.", 0, 10_000)
    snapshots: int = _report(8, "Reports, from first to last, whose policy is kept.", 0, 10_000)

    @functools.cached_property
    def other_worlds(self) -> list[Self]:
        """The settings for each of `worlds`, which are tables once they have been checked."""

        def of(table: Mapping[str, Any]) -> Any:
            own = {name: value for name, value in table.items() if name in self.declared}
            return self.replace(**own, params=params_from(type(self.params), table), worlds=())

        return [of(table) for table in self.worlds]

    @property
    def all_worlds(self) -> list[Self]:
        return [self, *self.other_worlds]

    @property
    def runs(self) -> int:
        return self.seeds * math.prod(map(len, self.vary.values()))

    @property
    def is_sweep(self) -> bool:
        return self.seeds > 1 or bool(self.vary)

    @property
    def vary_in_turn(self) -> dict[str, tuple[Any, ...]]:
        """The part of `vary` that changes the program's shape, so that its runs take turns."""
        return {n: v for n, v in self.vary.items() if not self.is_traced(type(self.params), n)}

    @property
    def vary_at_once(self) -> dict[str, tuple[float, ...]]:
        return {name: own for name, own in self.vary.items() if name not in self.vary_in_turn}

    @property
    def runs_at_once(self) -> int:
        return self.seeds * math.prod(map(len, self.vary_at_once.values()))

    @property
    def is_by_role(self) -> bool:
        """Whether each role has a network of its own. A picture cannot say whose it is."""
        return bool(self.params.roles) and not (self.shared_network or self.pixels)

    @classmethod
    def is_traced(cls, game: type[Game], name: str) -> bool:
        """Return whether another value of a setting or a parameter compiles nothing anew."""
        if name in cls.declared:
            return cls.declared[name].is_traced
        return name in (specs := game.all_specs()) and not specs[name].is_static

    @classmethod
    def pilot_settings(cls) -> list[str]:
        """Return the names of the settings that name pilots."""
        return [name for name, row in cls.declared.items() if row.names == "pilot"]

    @classmethod
    def by_group(cls) -> dict[str, dict[str, Setting]]:
        """Return the settings under their headings. The algorithm's follow the network's."""
        first, last = (
            [RUN, WORLD, OPPONENTS, REWARD, AIDS, SPACES, NETWORK],
            [SWEEPS, REPORTS, SPEED],
        )
        own = [row.group for row in cls.declared.values() if row.group not in {*first, *last}]
        return {
            group: {name: row for name, row in cls.declared.items() if row.group == group}
            for group in [*first, *own, *last]
        }

    @classmethod
    def shown_default(cls, name: str) -> Any:
        """Return a setting's default in the default game, for the help and the docs."""
        pilots = {
            "opponents": DEFAULT_GAME.training_opponents,
            "eval_opponent": DEFAULT_GAME.eval_opponent,
        }
        return {**pilots, **cls.algorithm_defaults()}.get(name, cls.declared[name].default)

    @classmethod
    def algorithm_defaults(cls) -> dict[str, Any]:
        """Return the defaults that the algorithm gives to settings of the run."""
        given = {"samples": not cls.algorithm.is_greedy, **cls.algorithm.defaults}
        for name in given.keys() - cls.declared.keys():
            fault = unknown_name("setting", name, cls.declared)
            raise InputError(f"in the defaults of {cls.algorithm.__name__}: {fault}")
        return {name: cls.declared[name].checked(name, value) for name, value in given.items()}


Schema = type[Settings]
_TAKEN = {*dir(Settings), *TABLES, *RECORDED, *DEFAULT_GAME.parts, *DEFAULT_GAME.switches}
_TAKEN |= {"params", "game", "settings", "out", "resume", "network", "on_report", "quiet", "help"}


@functools.cache
def schema_for(algorithm: type[Algorithm]) -> Schema:
    """Return the class of a run's settings that also holds those of this algorithm."""
    if taken := sorted(algorithm.declared.keys() & _TAKEN):
        raise InputError(
            f"{algorithm.__name__} cannot declare a setting {taken[0]!r}: the trainer has one. "
            "To give that another default, name it in the class's defaults"
        )
    return type("Settings", (Settings,), {"algorithm": algorithm, **algorithm.declared})
