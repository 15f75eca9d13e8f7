"""One tab's session: its match, keys and physics, and whether it runs."""

import random
from collections.abc import Sequence
from typing import Any

import jax

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import Frame
from rktbtl_jax.errors import InputError
from rktbtl_jax.playing.live_match import LiveMatch, Opponent
from rktbtl_jax.replays.recording import verdict
from rktbtl_jax.watching.animation import EPILOGUE, Animator
from rktbtl_jax.watching.page import abridged
from rktbtl_jax.watching.panel import banner
from rktbtl_jax.worlds import checked_physics

_PEOPLE = 2  # at one keyboard


class Session:
    def __init__(self, opponent: Opponent, params: Game) -> None:
        self.params, self.physics = params, params.to_dict()
        self._on_host, self._keypad = jax.device_get(params), params.look.keypad
        self._held = self._pressed = [0] * _PEOPLE
        self._last_sent: Frame | None = None
        self.keeps_the_map = False
        self.rematch(opponent)

    def rematch(self, opponent: Opponent) -> None:
        """It waits for the first key."""
        self._seed = random.getrandbits(31)
        if not self.keeps_the_map:
            self._map_seed = random.getrandbits(31)
        self._set_up(opponent)

    def _set_up(self, opponent: Opponent) -> None:
        self.match = LiveMatch(opponent, self._seed, self._map_seed, self.params, self.physics)
        self._animator = Animator(self.match.names, opponent.people)
        self._frames = 0
        self._has_begun = self._is_paused = False
        self._is_stale = True

    def hold(self, keys: Any) -> None:
        """The keys that are down, for each person."""
        most = sum(key.bit for key in self._keypad.keys)
        is_a_pair = isinstance(keys, list) and len(keys) == _PEOPLE
        if not is_a_pair or not all(type(k) is int and 0 <= k <= most for k in keys):
            raise InputError(f"keys must be two numbers from 0 to {most}")
        newly = [new & ~old for new, old in zip(keys, self._held, strict=True)]
        # A tap that is over before the next tick still counts for that tick.
        self._held, self._pressed = keys, _either(self._pressed, newly)
        if any(newly):
            self._has_begun, self._is_paused = True, False

    def pause(self, is_paused: bool) -> None:
        self._is_paused, self._is_stale = is_paused and self.phase in {"flying", "paused"}, True

    def tune(self, changes: Any) -> None:
        changes = checked_physics(type(self.params), changes)
        if fixed := [
            name
            for name, value in changes.items()
            if (name in self.params.switches or self.params.specs[name].is_static)
            and value != getattr(self.params, name)
        ]:
            raise InputError(
                f"{fixed[0]} decides shapes: set it with --physics when you start the game"
            )
        self.params = self.params.replace(**changes)
        self.physics = self.params.to_dict()  # one parameter may move another
        self._on_host, self._is_stale = jax.device_get(self.params), True
        if not self._has_begun:
            self._set_up(self.match.opponent)

    @property
    def phase(self) -> str:
        if not self.match.now.playing:
            return "over"
        return "paused" if self._is_paused else "flying" if self._has_begun else "ready"

    def advance(self) -> dict[str, Any] | None:
        """One frame. Gives what the page should now show, if that has changed."""
        if self.phase == "flying":
            self.match.tick(_either(self._held, self._pressed), self.params, self.physics)
            self._frames += 1
        elif self.phase == "over" and self._frames < self.match.now.tick + EPILOGUE:
            self._frames += 1
        elif not self._is_stale:
            return None
        self._pressed, self._is_stale = [0] * _PEOPLE, False

        frame, status = self._animator.frame(self.match.now, self._on_host), self.phase
        if self.phase == "ready":
            banner(frame, "Ready", self._keypad.hints[self.match.opponent.people])
        elif self.phase == "paused":
            banner(frame, "Paused", "")
        elif self.phase == "over":
            status = verdict(self.match.now, self._on_host, self.match.names)
        sent, self._last_sent = abridged(frame, self._last_sent), frame
        return {"frame": sent, "index": self._frames, "phase": self.phase, "status": status}


def _either(masks: Sequence[int], others: Sequence[int]) -> list[int]:
    return [mask | other for mask, other in zip(masks, others, strict=True)]
