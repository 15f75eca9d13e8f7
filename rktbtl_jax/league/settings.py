"""The settings of a league. `rk.League` and the trainer take them under the same names."""

import functools
import math
from collections.abc import Mapping

from jax import ShapeDtypeStruct

from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.fields import OBSERVATION_LIMIT
from rktbtl_jax.core.game import Game
from rktbtl_jax.league.schedules import Table, all_values
from rktbtl_jax.pilots.observation_spec import MAX_DELAY, ObservationSpec
from rktbtl_jax.pilots.pilot import MAX_PERIOD
from rktbtl_jax.pilots.pixels import MAX_SIZE
from rktbtl_jax.pilots.usual import PERIOD
from rktbtl_jax.util.settings import Configurable, setting

SPACES, REWARD, OPPONENTS = "Observations and actions", "Reward", "Opponents"
AIDS, SPEED = "Aids", "Batch and speed"

_space = functools.partial(setting, group=SPACES)
_reward = functools.partial(setting, group=REWARD)
_opponent = functools.partial(setting, group=OPPONENTS)
_aid = functools.partial(setting, group=AIDS)
_speed = functools.partial(setting, group=SPEED)


class LeagueSettings(Configurable):
    """The settings of one world of a league."""

    params: Game
    randomise: Mapping[str, tuple[float, float]] = {}
    schedule: Table = {}  # noqa: RUF012, as it is never changed

    opponents: tuple[str, ...] = _opponent(
        (), "Fixed pilots to train against; repeats count.", names="pilot", by_world=True, main=True
    )
    opponent_share: float = _opponent(
        0.375,
        "Share of the matches that are against those pilots.",
        0,
        1,
        static=True,
        by_world=True,
    )
    frozen: tuple[str, ...] = _opponent(
        (), "Pilots that fly a role or a seat in every match, such as runner=PILOT.", names="pilot"
    )
    past_share: float = _opponent(
        0.8,
        "Share of the other matches that are against the pool; the rest are self-play.",
        0,
        1,
        static=True,
        by_world=True,
    )
    pool_size: int = _opponent(32, "Snapshots in the pool, evenly spaced over the run.", 1, 1024)
    rivals: int = _opponent(4, "Members of the pool that are in play at once.", 1, 256)
    exploiters: int = _opponent(0, "Best responses to the learner that join the pool.", 0, 1024)
    truce_share: float = _opponent(
        0.6,
        "Share of matches in which a rival stops fighting, if the game has truces.",
        0,
        1,
        by_world=True,
    )
    feint_share: float = _opponent(
        0.0,
        "Share of rounds in which a rival is shown a false position, so that it flies oddly.",
        0,
        1,
        by_world=True,
    )
    solo: bool = _opponent(False, "Play the game's solo task, with no opponent.")

    reward: str = _reward(
        "win",
        "win, zero_sum, shaped, one of the game's own, or module:function.",
        names="reward",
        main=True,
    )
    loss_penalty: float = _reward(
        0.0,
        "Taken off the reward of a team that is out first; it does not fade.",
        0,
        100,
        by_world=True,
    )
    team_spirit: float = _reward(1.0, "Share of a seat's reward that is its team's mean.", 0, 1)

    shaping: float = _aid(
        1.0,
        "Weight of the game's reward for progress, at the start of the run.",
        0,
        100,
        by_world=True,
    )
    easy_starts: float = _aid(
        0.5,
        "Share of matches that start close to a win, at the start of the run.",
        0,
        1,
        by_world=True,
    )
    fade: float = _aid(
        1.0, "Share of the run over which shaping and easy starts fall to 0.", 0.001, 1
    )
    scattered_starts: float = _aid(
        0.5, "Share of the other matches that start from a random position.", 0, 1, by_world=True
    )
    wild_share: float = _aid(
        0.0,
        "Share of the scattered starts that are fast, tumbling or about to hit.",
        0,
        1,
        by_world=True,
    )
    skip_landings: float = _aid(
        0.0,
        "Chance, after each round, that a match with one team left is cut short.",
        0,
        1,
        by_world=True,
    )

    period: int = _space(PERIOD, "Ticks between two decisions.", 1, MAX_PERIOD)
    fields: tuple[str, ...] = _space((), "The observed fields; none means the game's choice.")
    control: str = _space("auto", "One of the game's action spaces, or auto for its choice.")
    noise: float = _space(
        0.0, "Standard deviation of noise on each field.", 0, OBSERVATION_LIMIT, static=True
    )
    delay: int = _space(0, "Decisions between a choice and its effect.", 0, MAX_DELAY)
    sight: float = _space(math.inf, "The range of sight, in metres.", static=True)
    pixels: int = _space(0, "Observe a picture this wide, in place of the fields.", 0, MAX_SIZE)

    matches: int = _speed(1024, "Matches played at once.", 1, 2**22, by_world=True)
    round_to: int = _speed(
        0,
        "Round the matches against each pilot to a multiple of this; 0 for the devices.",
        0,
        2**16,
    )
    fused: bool = _speed(False, "Insist on GPU kernels, which a GPU like the H100 uses anyway.")

    @property
    def ranges(self) -> dict[str, tuple[float, ...]]:
        """The values that each parameter takes at random or by its schedule."""
        return {**self.randomise, **all_values(self.schedule, self.params)}

    @property
    def action_space(self) -> Control:
        return self.params.control(self.control)

    @property
    def spec(self) -> ObservationSpec:
        return ObservationSpec(self.noise, self.delay, self.sight, self.pixels)

    @property
    def observation(self) -> ShapeDtypeStruct:
        """The shape and dtype of one agent's observation."""
        return self.spec.blank(self.fields)
