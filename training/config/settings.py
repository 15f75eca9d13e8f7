"""Every setting of a run: its type, limits and help, and the presets."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from jax import ShapeDtypeStruct

from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.fields import OBSERVATION_LIMIT
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.throttle import THROTTLE
from rktbtl_jax.pilots.loading import name_of
from rktbtl_jax.pilots.network import MAX_WIDTH
from rktbtl_jax.pilots.pilot import MAX_PERIOD
from rktbtl_jax.pilots.view import MAX_DELAY, View
from rktbtl_jax.rasterising import MAX_SIZE
from rktbtl_jax.registry import DEFAULT_GAME
from rktbtl_jax.rollouts import MAX_SEED
from rktbtl_jax.settings_file import TABLES, params_from

# Each names only where it differs from the defaults below, and from a game's own.
PRESETS: Mapping[str, Mapping[str, Any]] = {
    "laptop": {},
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

# Over a game's own defaults, for a network with memory. Its minibatches hold whole sequences.
RECURRENT: Mapping[str, Any] = {"minibatches": 8}
# The same with a throttle. A larger entropy bonus would keep every level at its widest.
THROTTLED: Mapping[str, Any] = {"control": THROTTLE, "entropy_weight": 0.005}

# Stands in a settings file for a pilot or a reward that was given as a Python object.
FROM_PYTHON = "<given from Python>"

# The settings that each of `worlds` may have for itself.
BY_WORLD = (
    *("matches", "opponents", "opponent_share", "past_share", "truce_share", "feint_share"),
    *("loss_penalty", "shaping", "easy_starts", "scattered_starts", "wild_share", "skip_landings"),
    *("teacher", "teacher_weight"),
)

MAX_RUNS = 1024
MAX_BATCH = 2**25  # decisions in one update; their observations alone then take 4 GB


def _setting(default: Any, meaning: str, low: float = 0, high: float = 0) -> Any:
    return dataclasses.field(default=default, metadata={"help": meaning, "low": low, "high": high})


def _choice(default: Any, meaning: str, kind: str, choices: Iterable[str]) -> Any:
    metadata = {"help": meaning, "kind": kind, "choices": tuple(choices)}
    return dataclasses.field(default=default, metadata=metadata)


def _named(default: Any, meaning: str) -> Any:
    """Pilots or a reward, by name. From Python, the function itself will do."""
    return dataclasses.field(default=default, metadata={"help": meaning, "callable": True})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Made by `resolve_settings`, which checks them."""

    preset: str = _choice(
        "auto",
        f"Sizes: {', '.join(PRESETS)}, or auto for the device found.",
        "preset",
        ["auto", *PRESETS],
    )
    steps: int = _setting(90_000_000, "Agent decisions, rounded up to whole updates.", 1, 1e15)
    seed: int = _setting(0, "The same seed gives the same run.", 0, MAX_SEED)
    seeds: int = _setting(
        1, "For a sweep: a run for this many seeds, from that one up.", 1, MAX_RUNS
    )
    start_from: str = _named("", "A policy to go on from, with its layers, fields and period.")
    exploit: str = _named("", "Train and report against this frozen pilot alone.")
    teacher: str = _named("", "A policy whose choices the network also learns to imitate.")
    teacher_weight: float = _setting(1.0, "Weight of that imitation in the loss.", 0, 1000)
    solo: bool = _setting(False, "Train and report on the solo task, with no opponent.")
    worlds: tuple[str, ...] = _setting((), "More worlds to train in at once, as settings files.")

    matches: int = _setting(1024, "Matches played at once.", 1, 2**22)
    round_to: int = _setting(
        0,
        "Round the matches against each pilot to a multiple of this; 0 for the devices.",
        0,
        2**16,
    )
    horizon: int = _setting(32, "Decisions in each match between two updates.", 1, 4096)
    period: int = _setting(4, "Ticks between two decisions.", 1, MAX_PERIOD)
    hidden: tuple[int, ...] = _setting((64, 64), "Widths of the hidden layers.", 1, MAX_WIDTH)
    fields: tuple[str, ...] = _setting((), "The network's inputs; none means the game's choice.")
    control: str = _setting("auto", "One of the game's action spaces, or auto for its choice.")
    samples: bool = _setting(True, "The saved policy draws its actions, or takes the likeliest.")
    memory: int = _setting(0, "Width of a recurrent core; 0 for none.", 0, MAX_WIDTH)
    central_critic: bool = _setting(False, "MAPPO: the critic sees the whole team's observations.")
    noise: float = _setting(0.0, "Standard deviation of noise on each field.", 0, OBSERVATION_LIMIT)
    delay: int = _setting(0, "Decisions between a choice and its effect.", 0, MAX_DELAY)
    sight: float = _setting(math.inf, "The range of sight, in metres.", 0, math.inf)
    pixels: int = _setting(0, "Observe a picture this wide, in place of the fields.", 0, MAX_SIZE)
    fused: bool = _setting(False, "Insist on kernels, which a GPU like the H100 uses anyway.")
    half_precision: bool = _setting(False, "Multiply between hidden layers in bfloat16.")

    reward: str = _named("win", "win, zero_sum, shaped, the game's own, or module:function.")
    loss_penalty: float = _setting(0.0, "Taken off for dying first; it does not fade.", 0, 100)
    team_spirit: float = _setting(1.0, "Share of a seat's reward that is its team's mean.", 0, 1)
    optimiser: str = _choice("muon", "muon or adam.", "optimiser", ["muon", "adam"])
    epochs: int = _setting(1, "Passes over each batch.", 1, 100)
    minibatches: int = _setting(32, "Gradient steps in each pass.", 1, 4096)
    learning_rate: float = _setting(0.005, "The step size at the start; it falls to 0.", 0, 1)
    discount: float = _setting(0.998, "Discount factor for each decision.", 0, 1)
    gae_lambda: float = _setting(0.88, "Lambda of the advantage estimate.", 0, 1)
    clip: float = _setting(0.2, "PPO's limit on the probability ratio.", 0, 10)
    entropy_weight: float = _setting(0.02, "Weight of the entropy bonus at the start.", 0, 10)
    entropy_floor: float = _setting(0.0, "Share of that weight that is left at the end.", 0, 1)
    magnet_weight: float = _setting(0.0, "Weight of a pull toward the magnet, a slow copy.", 0, 100)
    magnet_rate: float = _setting(0.03, "Share of the way that it follows in each round.", 0, 1)
    value_weight: float = _setting(5.0, "Weight of the value loss.", 0, 100)
    max_grad_norm: float = _setting(0.5, "Longer gradients are shortened to this.", 1e-6, 1e6)

    opponents: tuple[str, ...] = _named((), "Fixed pilots to train against; repeats count.")
    opponent_share: float = _setting(0.375, "Share of matches against those pilots.", 0, 1)
    past_share: float = _setting(0.8, "Share of the other matches against past snapshots.", 0, 1)
    pool_size: int = _setting(32, "Snapshots kept, evenly spaced over the run.", 1, 1024)
    rivals: int = _setting(4, "Members of the pool that are in play at once.", 1, 256)
    exploiters: int = _setting(0, "Best responses to train along the way, for the pool.", 0, 1024)
    exploiter_steps: int = _setting(15_000_000, "Steps for each, on top of the run's own.", 1, 1e10)
    truce_share: float = _setting(0.6, "Share of matches in which a snapshot goes to land.", 0, 1)
    feint_share: float = _setting(0.0, "Share of the time in which a snapshot flies askew.", 0, 1)

    shaping: float = _setting(1.0, "Weight of the shaping that is added, at first.", 0, 100)
    easy_starts: float = _setting(0.5, "Share of matches that start easy, at first.", 0, 1)
    fade: float = _setting(
        1.0, "Share of the run over which shaping and easy starts fade.", 0.001, 1
    )
    scattered_starts: float = _setting(0.5, "Share of the other starts that are anywhere.", 0, 1)
    wild_share: float = _setting(
        0.0, "Share of those that are fast, tumbling or about to hit.", 0, 1
    )
    skip_landings: float = _setting(
        0.0, "Chance, at each update, that a match with one team left restarts.", 0, 1
    )

    eval_opponent: str = _named("", "The fixed opponent in the progress reports.")
    eval_matches: int = _setting(256, "Matches against it for each report.", 1, 2**20)
    reports: int = _setting(30, "Times in a run to evaluate, log and save.", 1, 10_000)
    replays: int = _setting(4, "Reports, from first to last, that also save a match.", 0, 10_000)
    snapshots: int = _setting(8, "Reports, from first to last, whose policy is kept.", 0, 10_000)

    physics: Game
    randomise: Mapping[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    vary: Mapping[str, tuple[float, ...]] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def other_worlds(self) -> list["Settings"]:
        """The settings for each of `worlds`, which are tables once they have been checked."""

        def of(table: Any) -> Settings:
            own = {name: value for name, value in table.items() if name in BY_WORLD}
            physics = params_from(type(self.physics), table)
            return dataclasses.replace(self, **own, physics=physics, worlds=())

        return [of(table) for table in self.worlds]

    @property
    def runs(self) -> int:
        return self.seeds * math.prod(map(len, self.vary.values()))

    @property
    def action_space(self) -> Control:
        return self.physics.control(self.control)

    @property
    def view(self) -> View:
        return View(self.noise, self.delay, self.sight, self.pixels)

    @property
    def observation(self) -> ShapeDtypeStruct:
        return self.view.blank(self.fields)

    @property
    def largest_team(self) -> int:
        return max(map(self.physics.teams.count, self.physics.teams))

    @property
    def eval_label(self) -> str:
        """What the reports measure."""
        return "alone" if self.solo else f"against {name_of(self.eval_opponent)}"

    @property
    def has_magnet(self) -> bool:
        """In any run of a sweep."""
        return any(self.vary.get("magnet_weight", [self.magnet_weight]))

    @property
    def is_sweep(self) -> bool:
        return self.seeds > 1 or bool(self.vary)


FIELDS = {field.name: field for field in dataclasses.fields(Settings) if field.name not in TABLES}


def pilot_defaults(game: type[Game]) -> dict[str, Any]:
    return {"opponents": tuple(game.training_opponents), "eval_opponent": game.eval_opponent}


def shown_default(name: str) -> Any:
    """For the help and the docs: with the default game's own pilots."""
    return pilot_defaults(DEFAULT_GAME).get(name, FIELDS[name].default)
