"""The numbers of one world of a league. All are traced, so others compile nothing anew."""

import dataclasses
from collections.abc import Mapping
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.aids import StartMix
from rktbtl_jax.core.game import Game
from rktbtl_jax.league.schedules import Table, value_at
from rktbtl_jax.league.settings import LeagueSettings
from rktbtl_jax.util.trees import STATIC

# Scattered starts and skipped landings fade over this last share of a run.
_VARIETY_FADE = 0.2


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, kw_only=True)
class Conditions:
    """Each field is the setting of the same name. `progress` goes from 0 to 1 over a run."""

    params: Game
    randomise: Mapping[str, tuple[float, float]]
    schedule: Table
    solo: bool = dataclasses.field(metadata=STATIC)
    loss_penalty: float
    team_spirit: float
    truce_share: float
    feint_share: float
    shaping: float
    easy_starts: float
    fade: float
    scattered_starts: float
    wild_share: float
    skip_landings: float

    @classmethod
    def of(cls, settings: LeagueSettings) -> Self:
        own = {each.name: getattr(settings, each.name) for each in dataclasses.fields(cls)}
        known = {*own, *(settings.params.all_specs().keys() - settings.declared.keys())}
        own["schedule"] = {name: v for name, v in settings.schedule.items() if name in known}
        return cls(**own)

    def at(self, progress: Array) -> Self:
        """Return the conditions at that point of their schedule.

        A scheduled parameter is drawn as a match starts, and so stays the same within a match.
        """
        now = {name: value_at(values, progress) for name, values in self.schedule.items()}
        settings = {name: now.pop(name) for name in list(now) if name in vars(self)}
        ranges = {name: v if isinstance(v, tuple) else (v, v) for name, v in now.items()}
        return dataclasses.replace(self, **settings, randomise={**self.randomise, **ranges})

    def shaping_at(self, progress: Array) -> Array:
        return self._faded("shaping", self._aid_left(progress))

    def start_mix_at(self, progress: Array) -> StartMix:
        easy = self._faded("easy_starts", self._aid_left(progress))
        scattered = self._faded("scattered_starts", _variety_left(progress))
        return StartMix(easy, scattered, self.wild_share, self.solo)

    def skip_chance_at(self, progress: Array) -> Array:
        return self._faded("skip_landings", _variety_left(progress))

    def _faded(self, name: str, left: Array) -> Array:
        """Return an aid as far as it has not faded. A schedule takes the place of the fading."""
        return getattr(self, name) * (jnp.ones_like(left) if name in self.schedule else left)

    def _aid_left(self, progress: Array) -> Array:
        return jnp.maximum(1 - progress / self.fade, 0)


def _variety_left(progress: Array) -> Array:
    return jnp.clip((1 - progress) / _VARIETY_FADE, 0, 1)
