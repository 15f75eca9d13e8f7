"""The duel on the pages and in plots."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.buttons import Keypad
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.marks import GOLD
from rktbtl_jax.core.widgets import Choice, Editor, Event, Sign
from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.control import moves_of
from rktbtl_jax.games.duel.craft.structure import weighed
from rktbtl_jax.games.duel.look import choices, commentary, presses
from rktbtl_jax.games.duel.look.arena_art import HAZARD, SHIELD, SURGE
from rktbtl_jax.games.duel.look.editor import CraftEditor
from rktbtl_jax.games.duel.look.keypads import keypad
from rktbtl_jax.games.duel.look.legend import legend
from rktbtl_jax.games.duel.params import ROCKET_ONLY, Physics
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.util.promotion import usual_promotion

_LANDING = "stand still on the pad of your colour."
_STEERING = " One booster turns you, and both lift."
_AIMING = (
    " Missiles leave your nose and then fall, so turn to aim, and aim high. They hurt you too."
)
_WRECK = " The wreck is the opponent, which is out from the start."
_NOTES = {
    "cadet": "A good first opponent. It fights clumsily, but lands if you crash.",
    "rookie": "Has only begun to learn. It rams, and seldom lands.",
    "veteran": "Flies well, rams hard and lands.",
    "champion": "A specialist in the classic arena. It strikes from below.",
    "ranger": "Learned among obstacles and wind.",
    "marksman": "Learned with missiles, and shoots at what moves.",
    "mechanic": "Lands almost any craft, and does not fight.",
    "ace": "An all-rounder. It fights in every arena, and with craft.",
    "ace-0.10": "The ace of release 0.10.",
    "ace-0.12": "The ace of release 0.12.",
    "champion-0.3": "The champion of release 0.3.",
    "champion-0.4": "The champion of release 0.4.",
}
_GAUGE_COLOURS = {"landing": GOLD, "hull": HAZARD, "missiles": SURGE, "energy": SHIELD}


class DuelLook(Look):
    main_parameters = ("gravity", "thrust", "mass", "booster_offset", "inertia_scale", "burn_rate")
    solo_label, solo_note = "nobody: just land", "Start here. Learn to fly across and to land."
    notes = _NOTES
    advises_any_seat = True
    credit = "The original RKT.BTL is by Tito Cazou."

    def __init__(self, game: Physics) -> None:
        super().__init__(game)
        self.has_maps = game.arena is not None
        self._is_variant = game.name != Physics.name  # which may be won in another way

    @property
    def title(self) -> str:
        return super().title if self._is_variant else "RKT.BTL"

    @property
    def goal(self) -> str:
        return self._with_hints(
            f"Wreck the other {'craft' if self.game.craft else 'rocket'}, then {_LANDING}"
        )

    @property
    def solo_goal(self) -> str:
        return self._with_hints(f"Fly across, come down gently, and {_LANDING}") + _WRECK

    def _with_hints(self, goal: str) -> str:
        hints = _STEERING * (not self.game.craft) + _AIMING * bool(self.game.missiles)
        return (super().goal if self._is_variant else goal) + hints

    @property
    def keypad(self) -> Keypad:
        return keypad(self.game)

    @property
    def legend(self) -> Sequence[Sign]:
        return list(legend(self.game))

    @property
    def choices(self) -> Sequence[Choice]:
        return [*choices.choices(self.game), *super().choices]

    def with_choice(self, name: str, value: Any) -> Any:
        if name in self.game.specs:
            return super().with_choice(name, value)
        return choices.with_choice(self.game, name, value)

    @property
    def editor(self) -> Editor:
        return CraftEditor(self.game)

    def advice(self, state: State) -> str:
        return "" if self._is_variant else commentary.advice(state, self.seat, self.game)

    def remark(self, state: State, team: int) -> str:
        return "" if self._is_variant else commentary.remark(state, team, self.game)

    def events(self, states: State) -> Iterator[Event]:
        yield from super().events(states)
        yield from commentary.events(states)

    @property
    def opponents(self) -> Sequence[str]:
        params = self.game
        fly_craft = {name for name in _NOTES if name.startswith(("ace", "mechanic"))}
        unsuited = set(_NOTES) - fly_craft if params.craft else {"mechanic"}
        unsuited |= set() if params.missiles else {"marksman", "gunner"}
        return [name for name in (*super().opponents, *_NOTES) if name not in unsuited]

    @property
    def sliders(self) -> list[str]:
        return [name for name in super().sliders if not (self.game.craft and name in ROCKET_ONLY)]

    def figures(self, state: State) -> Mapping[str, str]:
        (boost, authority), gravity = (
            _handling(state, self.game, self.seat),
            float(self.game.gravity),
        )
        return {
            "thrust to weight": f"{float(boost) / gravity:.3g}" if gravity else "weightless",
            "angular authority": f"{abs(float(authority)):.3g} rad/s\u00b2",
        }

    def gauge_colour(self, caption: str, team: int) -> str:
        return _GAUGE_COLOURS.get(caption) or super().gauge_colour(caption, team)

    def draw_map(self, axes: Any, states: State) -> None:
        from rktbtl_jax.games.duel.look.figures import draw_map  # matplotlib is slow to import

        draw_map(axes, self.game, states.arena)

    def curves(self, states: State, seat: int) -> Mapping[str, Any]:
        rocket, scene = states.rockets[seat], states.arena
        curves = {
            "x (m)": rocket.x,
            "y (m)": rocket.y,
            "speed (m/s)": np.hypot(rocket.vx, rocket.vy),
            "tilt (deg)": np.degrees(np.unwrap(rocket.theta)),
            "spin (rad/s)": rocket.omega,
            "fuel": rocket.fuel,
            "landing (ticks)": rocket.stable_ticks,
        }
        if states.craft:
            curves["modules"] = np.bitwise_count(states.craft[seat].attached)
        if scene and scene.health:
            curves["health"] = scene.health[seat]
        if scene and scene.weapons:
            curves |= {
                "missiles": scene.weapons[seat].magazine,
                "energy": scene.weapons[seat].energy,
            }
        return curves

    def held(self, states: State, seat: int) -> Mapping[str, Any]:
        return presses.held(states, seat, self.game)

    def action_names(self, states: State, seat: int) -> Sequence[str]:
        if states.craft:
            return presses.craft_actions(states, seat, self.game)
        return super().action_names(states, seat)

    def choice_names(self, control: str, choices: int, state: State, seat: int) -> list[str]:
        """Name each choice. For a craft, an intent says more than the thrusters that it lights."""
        if not (self.game.craft and (moves := moves_of(control, seat))):
            names = super().choice_names(control, choices, state, seat)
            return [name.replace(" booster", "").replace("thruster ", "") for name in names]
        weapons = ["", "fire", "shield", "fire + shield"] if self.game.missiles else [""] * 4
        pressed = ((move.words, weapon) for weapon in weapons for move in moves)
        return [" + ".join(filter(None, each)) or "nothing" for each in pressed][:choices]


@functools.partial(jax.jit, static_argnames="seat")
@usual_promotion()
def _handling(state: State, params: Physics, seat: int) -> tuple[Array, Array]:
    """Return the acceleration straight ahead, and the lesser angular one, of what a seat flies."""
    frame = Airframe(weighed(state.craft[seat], params) if state.craft else None, params)
    return frame.boost, jnp.minimum(*frame.authority)
