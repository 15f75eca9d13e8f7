"""One tab's game: its match, keys and physics, and whether it runs."""

import random
from collections.abc import Sequence
from typing import Any

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.playing.keys import keys_for
from rktbtl_jax.playing.live_match import LiveMatch, Opponent
from rktbtl_jax.replays.recording import verdict
from rktbtl_jax.settings import checked_physics
from rktbtl_jax.watching.animation import EPILOGUE, Animator
from rktbtl_jax.watching.marks import Frame
from rktbtl_jax.watching.page import abridged
from rktbtl_jax.watching.panel import banner


class Game:
    def __init__(self, opponent: Opponent, params: Params) -> None:
        self.params, self.physics = params, params.to_dict()
        self._held = self._pressed = [0] * len(SEATS)
        self._last_sent: Frame | None = None
        self.keeps_the_arena = False
        self.rematch(opponent)

    def rematch(self, opponent: Opponent) -> None:
        """It waits for the first key."""
        self._seed = random.getrandbits(31)
        if not self.keeps_the_arena:
            self._arena_seed = random.getrandbits(31)
        self._set_up(opponent)

    def _set_up(self, opponent: Opponent) -> None:
        self.match = LiveMatch(opponent, self._seed, self._arena_seed, self.params, self.physics)
        self._animator = Animator(self.match.names)
        self._frames = 0
        self._has_begun = self._is_paused = False
        self._is_stale = True

    def hold(self, keys: Any) -> None:
        """The keys that are down, for each seat."""
        most = sum(key.bit for key in keys_for(self.params).all)
        is_a_pair = isinstance(keys, list) and len(keys) == len(SEATS)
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
        changes = checked_physics(changes)
        self.params, self.physics = self.params.replace(**changes), self.physics | changes
        self._is_stale = True
        if not self._has_begun:
            self._set_up(self.match.opponent)

    @property
    def phase(self) -> str:
        if not self.match.now.playing:
            return "over"
        return "paused" if self._is_paused else "flying" if self._has_begun else "ready"

    def advance(self) -> dict[str, Any] | None:
        """A sixtieth of a second. Gives what the page should now show, if that has changed."""
        if self.phase == "flying":
            self.match.tick(_either(self._held, self._pressed), self.params, self.physics)
            self._frames += 1
        elif self.phase == "over" and self._frames < self.match.now.tick + EPILOGUE:
            self._frames += 1
        elif not self._is_stale:
            return None
        self._pressed, self._is_stale = [0] * len(SEATS), False

        frame, status = self._animator.frame(self.match.now, self.physics), self.phase
        if self.phase == "ready":
            banner(frame, "Ready", keys_for(self.params).hints[self.match.opponent.people])
        elif self.phase == "paused":
            banner(frame, "Paused", "")
        elif self.phase == "over":
            status = verdict(self.match.now, self.match.names)
        sent, self._last_sent = abridged(frame, self._last_sent), frame
        return {"frame": sent, "index": self._frames, "phase": self.phase, "status": status}


def _either(masks: Sequence[int], others: Sequence[int]) -> list[int]:
    return [mask | other for mask, other in zip(masks, others, strict=True)]
