"""`rk.Replay`: one match to keep, check and watch."""

import functools
import os
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from rktbtl_jax.core.batch import check_count, check_index
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import Frame
from rktbtl_jax.core.rules import Start
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot, name_of
from rktbtl_jax.pilots.pilot import MAX_PERIOD, Interface, check_flies
from rktbtl_jax.replays.recording import MAX_TICKS, Recording
from rktbtl_jax.replays.replay_file import SUFFIX, read_recording, to_bytes
from rktbtl_jax.replays.verifying import Difference, first_difference
from rktbtl_jax.sim.datasets import Choices, Dataset, decisions
from rktbtl_jax.sim.paying import RewardSource, load_reward
from rktbtl_jax.sim.rollouts import Results, effort_for, recorded, rollout, seats_against
from rktbtl_jax.speed.compiling import with_effort
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import check_output, write_atomically
from rktbtl_jax.watching import page
from rktbtl_jax.watching.animation import EPILOGUE, frames_of
from rktbtl_jax.worlds.registry import GameSource, load_game, params_for

SUFFIXES = (".html", ".gif", ".mp4", SUFFIX)
DEFAULT_WIDTH = 640
_EPILOGUE_RATE = 60  # frames a second


class Replay(Recording):
    """A recorded match, to watch, save and verify. As a notebook cell's value, it plays."""

    @classmethod
    def load(cls, path: str | os.PathLike[str], game: GameSource | None = None) -> Self:
        """Read a replay file. `game` is needed only for one of yours that is not yet imported."""
        given = None if game is None else load_game(game)
        return cls(**vars(read_recording(Path(path).expanduser(), given)))

    @classmethod
    def from_rollout(
        cls,
        results: Results,
        match: int = 0,
        names: Sequence[str] | None = None,
        pilots: Sequence[PilotSource | None] = (),
    ) -> Self:
        """Return one match of `rk.rollout(..., trajectories=True)`.

        Given its `pilots` by team, the page shows each trained one's probabilities and value.
        """
        batch = recorded(results)
        match = _index("match", match, results.ticks.size)
        states, params = jax.tree.map(lambda leaf: np.asarray(leaf)[match], batch)
        replay = cls.of(states, params, names)
        return replay.flown_by(_by_seat(pilots, replay.params)) if pilots else replay

    def save(self, path: str | os.PathLike[str], width: int = DEFAULT_WIDTH) -> None:
        """Write a .replay file, an .html page, or a .gif or .mp4 that is `width` pixels wide."""
        path = Path(path).expanduser()
        write_atomically(path, self._encoded(check_output(path, "replay", SUFFIXES), width))

    def verify(self) -> Difference | None:
        """Run it again. None if the rules bear it out, and else the first span that differs."""
        return first_difference(self)

    def dataset(
        self,
        seat: int = 0,
        *,
        fields: Sequence[str] | None = None,
        period: int = 1,
        reward: RewardSource = "win",
    ) -> Dataset:
        """Return what a seat saw and pressed every `period` ticks, as `results.dataset` does.

        It has one match. The actions are choices of the seat's default control.
        """
        params, seat = self.params, check_index("seat", seat, len(self.params.teams))
        if not self.ticks:
            raise InputError("this replay has no tick, and so no decision")
        own = params.fields_of(params.role_of(seat)) if fields is None else fields
        interface = Interface(check_count("period", period, MAX_PERIOD), check_fields(own))
        # A state holds the actions that led to it.
        pressed = tuple(self.states.last_action(each)[1:] for each in params.seats)
        given = self.states, Choices(pressed, jnp.zeros(2, jnp.uint32)), self.params_by_tick()
        one_match = jax.tree.map(lambda leaf: leaf[None], given)
        return decisions(*one_match, seat, interface, load_reward(reward))

    def frame(self, tick: int, width: int = DEFAULT_WIDTH) -> np.ndarray:
        """Return the picture after this many ticks, as uint8[height, width, 3]. -1 is the last."""
        return _painter(width).paint(self._frames, _index("tick", tick, self.ticks + 1))

    def html(self) -> str:
        return page.page(self)

    def _repr_html_(self) -> str:
        return page.inline(self.html())

    def _encoded(self, suffix: str, width: int) -> bytes:
        if suffix == SUFFIX:
            return to_bytes(self)
        if suffix == ".html":
            return self.html().encode()
        from rktbtl_jax.watching import videos  # matplotlib is slow to import

        encode = videos.gif if suffix == ".gif" else videos.mp4
        return encode(self._frames, self._frame_times(), width)

    @functools.cached_property
    def _frames(self) -> list[Frame]:
        return frames_of(self)

    def _frame_times(self) -> np.ndarray:
        seconds = self.seconds
        return np.append(seconds, seconds[-1] + np.arange(1, EPILOGUE + 1) / _EPILOGUE_RATE)


def watch(
    pilot_0: PilotSource,
    pilot_1: PilotSource | None,
    key: jax.Array | int = 0,
    params: Game | None = None,
    *,
    start: Start | None = None,
    names: Sequence[str] | None = None,
) -> Replay:
    """Play one match, as `rollout` would. With None for `pilot_1`, it is the solo task."""
    (first, *second), params = load_to_play(
        [pilot_0] if pilot_1 is None else [pilot_0, pilot_1], params
    )
    resolved, opponent = params_for((), params), second[0] if second else None
    check_flies(first, resolved.seats_of(0), resolved, label_of(pilot_0))
    if pilot_1 is not None:
        check_flies(second[0], seats_against(resolved, 0), resolved, label_of(pilot_1))
    ticks = min(int(resolved.tick_limit), MAX_TICKS)
    with with_effort(effort_for(1, resolved)):
        results = rollout(
            first,
            opponent,
            1,
            key,
            params,
            start=start,
            trajectories=True,
            max_ticks=ticks,
        )
    replay = Replay.from_rollout(results, 0, names or names_of(pilot_0, pilot_1), [first, opponent])
    results.warn_of_divergence(replay.names)
    return replay


def names_of(pilot_0: PilotSource, pilot_1: PilotSource | None) -> tuple[str, str]:
    return name_of(pilot_0), "" if pilot_1 is None else name_of(pilot_1)


def render(state: GameState, params: Game | None = None, width: int = DEFAULT_WIDTH) -> np.ndarray:
    """Draw one state of one match, with no trail, as uint8[height, width, 3]."""
    if isinstance(state, GameState) and np.ndim(state.tick):
        raise InputError(f"render draws one match, and these have shape {np.shape(state.tick)}")
    still = Replay.of(jax.tree.map(lambda leaf: np.asarray(leaf)[None], state), params)
    return _painter(width).paint(frames_of(still, epilogue=0), 0)


def _by_seat(pilots: Sequence[PilotSource | None], params: Game) -> list[Any]:
    """Return each seat's pilot. Of two pilots, the second flies all teams but the first."""
    if not isinstance(pilots, list | tuple) or len(pilots) not in {2, params.team_count}:
        raise InputError("pilots must be a list of two, or of one for each team")
    loaded = [None if source is None else load_pilot(source, game=params) for source in pilots]
    return [loaded[min(team, len(loaded) - 1)] for team in params.teams]


def _painter(width: int) -> Any:
    from rktbtl_jax.watching.painter import Painter  # matplotlib is slow to import

    return Painter(width)


def _index(name: str, value: Any, count: int) -> int:
    if isinstance(value, jax.Array | np.ndarray) and value.ndim == 0:
        value = value.item()
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not -count <= int(value) < count
    ):
        raise InputError(f"{name} must be a whole number from 0 to {count - 1:,}, not {value!r}")
    return int(value) % count
