"""The duel as a `Game`."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, cast

import numpy as np
from jax import Array

from rktbtl_jax.core.aids import StartMix
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.fields import Observed
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.raster import Raster
from rktbtl_jax.core.rules import Cause
from rktbtl_jax.games.duel import control, observation, training_starts
from rktbtl_jax.games.duel.arena.features import ARENA
from rktbtl_jax.games.duel.arena.layouts import terrain_fault
from rktbtl_jax.games.duel.craft.design import Design, Module
from rktbtl_jax.games.duel.craft.fleet import CRAFT
from rktbtl_jax.games.duel.floor_plan import floor_plan_faults, floor_plan_tests
from rktbtl_jax.games.duel.look.front import DuelLook
from rktbtl_jax.games.duel.look.gauges import gauges
from rktbtl_jax.games.duel.look.pixels import draw_pixels
from rktbtl_jax.games.duel.look.scenes import draw_rockets
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.scripted import PILOTS
from rktbtl_jax.games.duel.rocket import MAX_THRUSTERS, SEATS, WEAPONS, Death, causes_up_to
from rktbtl_jax.games.duel.shaping import shaping
from rktbtl_jax.games.duel.sight import within_sight
from rktbtl_jax.games.duel.start import duel_start, reset_solo, restaged
from rktbtl_jax.games.duel.start_checks import start_checks
from rktbtl_jax.games.duel.state import State, check_parts
from rktbtl_jax.games.duel.tick import tick
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.compiling import Effort
from rktbtl_jax.util.errors import InputError

# Craft that mostly play themselves learn to keep apart, since a clumsy hit wrecks them both.
_CRAFT_TRAINING = {
    "control": "intents",
    "hidden": (128, 64),
    "minibatches": 16,
    "learning_rate": 0.003,
    "discount": 0.999,
    "entropy_weight": 0.015,
    "opponents": ("lander", "lander", "camper"),
    "opponent_share": 0.75,
    "easy_starts": 0.3,
    "scattered_starts": 0.3,
}


class Params(Physics, name=Physics.name, batched=True):
    """The duel: wreck the other rocket, then land on its pad.

    All parameters are traced, so that changing one compiles nothing anew. Give any of them as an
    array, and all take its shape: one set for each match of a batch. `Params.specs` is the table of
    defaults, units and limits. `arena` takes "obstacles", "wild", "armed" or a table of features.
    `craft` takes a design, one for each seat, or a table. With `throttle`, an action is a level
    from 0 to 1 for each thruster.
    """

    arena: Any = ARENA
    craft: Any = CRAFT

    teams = SEATS
    pilots = PILOTS
    training_opponents, eval_opponent = ("idle", "camper", "dodger"), "lander"
    agent_name = "rocket"

    @property
    def buttons(self) -> tuple[str, ...]:
        thrusters = tuple(f"thruster {slot}" for slot in range(MAX_THRUSTERS))
        own = thrusters if self.craft else ("left booster", "right booster")
        unused = ("",) * (MAX_THRUSTERS - len(own))
        return (*own, *unused, "fire", "shield") if self.missiles else own

    @property
    def has_slow_reset(self) -> bool:
        return bool(self.arena and self.arena.terrain)

    @property
    def effort_for_few(self) -> Effort:
        return Effort.LITTLE if self.craft else Effort.NONE

    def reset(self, key: Array) -> State:
        return duel_start(key, self)

    def step(self, state: State, actions: Any) -> State:
        return tick(state, actions, self)

    def has_won(self, state: State, team: int) -> Array:
        rocket, opponent = state.rockets[team], state.rockets[1 - team]
        return rocket.alive & (rocket.stable_ticks >= self.landing_ticks) & ~opponent.alive

    def observe(self, state: State, seat: int) -> dict[str, Any]:
        return observation.observed(state, seat, self)

    def observe_within(self, state: State, seat: int, sight: float) -> Observed:
        return within_sight(self.observe(state, seat), sight)

    def draw_pixels(self, raster: Raster, state: State, seat: int) -> None:
        draw_pixels(raster, state, seat, self)

    def is_alive(self, state: State, seat: int) -> Array:
        return state.rockets[seat].alive

    def death(self, state: State, seat: int) -> Array:
        return state.rockets[seat].death

    @property
    def causes(self) -> dict[int, Cause]:
        last = Death.MISSILE if self.missiles else Death.HAZARD if self.arena else Death.RAM
        return causes_up_to(last)

    def reset_solo(self, key: Array) -> State:
        return reset_solo(key, self)

    def mirror_action(self, action: Array, seat: int) -> Array:
        return action if self.craft else control.mirror_action(action, seat)

    def rotated(self, teams: int) -> Self:
        if not (self.craft and teams):
            return self
        return self.replace(craft=self.craft.replace(designs=self.craft.designs[::-1]))

    def on_map(self, state: State, key: Array) -> State:
        first, second = (rocket.replace(fuel=None) for rocket in state.rockets)
        drawn = duel_start(key, self)
        return restaged(state.replace(arena=drawn.arena, craft=drawn.craft), first, second, self)

    def start_checks(self, state: State) -> Iterable[tuple[str, Any, Any]]:
        return start_checks(state, self)

    def played_with(self, state: State) -> Self:
        if not self.craft:
            return self
        flown = [Design.of(craft.modules.grid) for craft in state.craft or ()]
        return self.replace(craft=self.craft.replace(designs=flown))

    @property
    def controls(self) -> Mapping[str, Control]:
        return control.controls(self)

    @property
    def throttle_control(self) -> Control:
        """The levels of the weapons come last, so a policy flies with or without them."""
        own = super().throttle_control
        elsewhere = own.choices + WEAPONS.bit_count() * (-1 if self.missiles else 1)
        return own._replace(other_forms=(own._replace(choices=elsewhere),))

    @property
    def fields(self) -> tuple[str, ...]:
        # Only a variant's own need be found by tracing.
        return tuple(observation.FIELDS) if self.name == Params.name else super().fields

    @property
    def default_fields(self) -> tuple[str, ...]:
        return self._with_added_fields(observation.OBSERVATION_FIELDS, observation.CRAFT_FIELDS)

    @property
    def field_groups(self) -> Mapping[str, range]:
        return {"thruster": range(MAX_THRUSTERS if self.craft else 0)}

    def training_defaults(self, randomised: bool) -> dict[str, Any]:
        inputs = observation.USUAL_INPUTS + ("x", "y", *observation.PHYSICS_FIELDS) * randomised
        inputs += observation.GUNNERY_FIELDS * bool(self.missiles)
        has_features = self.arena or self.craft or self.has_throttle or randomised
        return {
            "preset": "laptop" if has_features or self.name != Params.name else "quick",
            "fields": self._with_added_fields(inputs, observation.LAYOUT_FIELDS),
            **(_CRAFT_TRAINING if self.craft else {"control": "boosters"}),
        }

    def shaping(self, before: State, after: State, seat: int) -> Array:
        return shaping(before, after, seat, self)

    def training_start(self, key: Array, start: State, mix: StartMix) -> State:
        return training_starts.mixed_start(key, start, self, mix)

    def shown_to_rival(self, state: State, truce: Array, feint: Vec) -> State:
        return training_starts.shown_to_rival(state, truce, feint, self)

    @property
    def look(self) -> Look:
        return DuelLook(self)

    def draw(self, canvas: Canvas, state: State) -> None:
        draw_rockets(canvas, state, self)

    def gauges(self, state: State, team: int) -> Mapping[str, float]:
        return gauges(state, team, self)

    def position(self, state: State, seat: int) -> tuple[Any, Any]:
        return state.rockets[seat].x, state.rockets[seat].y

    def check_state(self, state: State) -> None:
        check_parts(state, self)
        if self.name != Params.name:
            super().check_state(state)
        for craft in (state.craft or ()) if isinstance(cast(Any, state.tick), np.ndarray) else ():
            kinds = craft.modules.kind
            if kinds.max() > max(Module) or not craft.modules.there_at_first.any(-1).all():
                raise InputError("its craft has no valid modules")

    def unless_ended(self, after: State, before: State) -> State:
        if type(self).step is Params.step:
            # The arena and debris already stop with the match, and they hold most of the numbers.
            pairs = zip(before.craft or (), after.craft or (), strict=True)
            craft = tuple(old._replace(debris=new.debris) for old, new in pairs) or None
            before = before.replace(arena=after.arena, craft=craft)
        return super().unless_ended(after, before)

    def _with_added_fields(
        self, fields: tuple[str, ...], of_craft: tuple[str, ...]
    ) -> tuple[str, ...]:
        own = tuple(name for name in self.fields if name not in observation.FIELDS)
        fields += observation.ARENA_FIELDS * bool(self.arena) + of_craft * bool(self.craft)
        return fields + observation.MISSILE_FIELDS * bool(self.missiles) + own

    def faults_together(self) -> Mapping[str, Any]:
        return floor_plan_tests(self)

    def check_together(self, original: Self | None) -> None:
        if len(self.teams) != len(SEATS):
            raise InputError(
                f"a variant of the duel has two seats, and {self.name} has {len(self.teams)}: "
                "for another number, subclass rk.RocketGame"
            )
        # A fault that came with a stored file must not forbid every other change.
        for fault in floor_plan_faults(self):
            if not original or fault not in floor_plan_faults(original):
                raise InputError(fault)
        if (found := terrain_fault(self)) and found != (original and terrain_fault(original)):
            raise InputError(found)
