"""One tab's matches: the keys, the physics, and whether the match runs."""

import random
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import Frame
from rktbtl_jax.playing.banner import Situation, banner
from rktbtl_jax.playing.live_match import LiveMatch, Opponent
from rktbtl_jax.playing.setup import MAP_BITS
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.watching.animation import EPILOGUE, Animator
from rktbtl_jax.watching.page import abridged

FRAME_SECONDS = 1 / 60
_PEOPLE = 2  # at one keyboard
_FIGURES_EVERY = 10  # frames


class Session:
    def __init__(self, opponent: Opponent, params: Game) -> None:
        self._held = self._pressed = [0] * _PEOPLE
        self._last_sent: Frame | None = None
        self.last_played: LiveMatch | None = None  # it outlasts a rematch, until that begins
        self.pace = 1.0
        self.rematch(opponent, params)

    def rematch(self, opponent: Opponent, params: Game, map_seed: int | None = None) -> None:
        """Set up another match, which waits for the first key."""
        self._seed, new_map = random.getrandbits(31), random.getrandbits(MAP_BITS)
        self.map_seed = new_map if map_seed is None else map_seed
        self._set_up(opponent, params)

    def _set_up(self, opponent: Opponent, params: Game) -> None:
        self._use(params)
        self._tuned, self._skew = params, 0.0
        self.match = LiveMatch(opponent, self._seed, self.map_seed, params, self._physics)
        self._animator = Animator(self.match.names, opponent.people)
        self._frames = self._since_the_end = 0
        self._has_begun = self._is_paused = False

    def _use(self, params: Game) -> None:
        self._params, self._physics = params, params.to_dict()
        self._on_host, self._is_stale = jax.device_get(params), True

    def hold(self, keys: Any) -> None:
        """Note the keys that each person has down."""
        most = sum(key.bit for key in self._params.look.keypad.keys)
        is_a_pair = isinstance(keys, list) and len(keys) == _PEOPLE
        if not is_a_pair or not all(type(k) is int and 0 <= k <= most for k in keys):
            raise InputError(f"keys must be two numbers from 0 to {most}")
        newly = [new & ~old for new, old in zip(keys, self._held, strict=True)]
        # A tap that is over before the next tick still counts for that tick.
        self._held, self._pressed = keys, _either(self._pressed, newly)
        if any(newly):
            self._has_begun, self._is_paused = True, False

    def pause(self, is_paused: bool) -> None:
        """Pause the match, or let it run. That also starts one that waits."""
        self._has_begun |= not is_paused
        self._is_paused, self._is_stale = is_paused and self.phase in {"flying", "paused"}, True

    def tune(self, params: Game) -> None:
        """Change the world's numbers. A match that has ended keeps those that it had."""
        self._tuned, self._is_stale = params, True
        if not self._has_begun:
            self._set_up(self.match.opponent, params)
        elif self.phase != "over":
            # The rules take the time to be tick * dt, so a new dt would rewrite what has been
            # played. Moving the time limit by as much keeps the time that is left.
            dt, limits = params.to_dict()["dt"], params.specs["time_limit"]
            self._skew += int(self.match.now.tick) * (dt - self._physics["dt"])
            limit = np.clip(float(params.time_limit) + self._skew, limits.low, limits.high)
            self._use(params.replace(time_limit=limit) if self._skew else params)

    @property
    def phase(self) -> str:
        if not self.match.now.playing:
            return "over"
        return "paused" if self._is_paused else "flying" if self._has_begun else "ready"

    @property
    def frame_seconds(self) -> float:
        """The real time that the frame just made should last."""
        return (
            self._ticks * self._physics["dt"] / self.pace
            if self.phase == "flying"
            else FRAME_SECONDS
        )

    @property
    def _ticks(self) -> int:
        """The number of ticks in a frame. A screen shows no more than about 60 frames a second."""
        return max(round(FRAME_SECONDS * self.pace / self._physics["dt"]), 1)

    def advance(self) -> dict[str, Any] | None:
        """Play one frame. Return what the page should now show, if that has changed."""
        match, was_stale = self.match, self._is_stale
        if self.phase == "flying":
            for _ in range(self._ticks):
                if match.now.playing:
                    match.tick(_either(self._held, self._pressed), self._params, self._physics)
            self._frames, self.last_played = self._frames + 1, match
        elif self.phase == "over" and self._since_the_end < EPILOGUE:
            self._frames, self._since_the_end = self._frames + 1, self._since_the_end + 1
        elif not was_stale:
            return None
        self._pressed, self._is_stale = [0] * _PEOPLE, False

        frame, readout = self._animator.scene(match.now, self._on_host)
        sent, self._last_sent = abridged(frame, self._last_sent), frame
        situation = Situation(match.now, self._on_host, match.opponent, match.names, match.seconds)
        view: dict[str, Any] = {
            "frame": sent,
            "readout": readout,
            "names": match.names,
            "index": self._frames,
            "phase": self.phase,
            "banner": banner(self.phase, situation)._asdict(),
            "hasReplay": self.last_played is not None,
        }
        if was_stale:
            view["goal"] = match.opponent.goal_in(self._tuned)
        if was_stale or self._frames % _FIGURES_EVERY == 0:
            view["figures"] = self._tuned.look.figures(match.state)
            view["workingKeys"] = match.working_keys(self._params)
        return view


def _either(masks: Sequence[int], others: Sequence[int]) -> list[int]:
    return [mask | other for mask, other in zip(masks, others, strict=True)]
