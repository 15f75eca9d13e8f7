"""The duel on the play page and in plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.buttons import Key, Keypad
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.marks import GOLD
from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.control import thrusters_for
from rktbtl_jax.games.duel.craft.intents import Intent
from rktbtl_jax.games.duel.craft.structure import weighed
from rktbtl_jax.games.duel.look.arena_art import SHIELD, SURGE
from rktbtl_jax.games.duel.params import ROCKET_ONLY, Physics
from rktbtl_jax.games.duel.rocket import WEAPONS, Action
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.promotion import usual_promotion

_GOAL = "Wreck the other rocket, then stand still on the pad of your colour."
_ROCKET_ADVICE = (
    "A gold nose is unbreakable; an engine is not. One booster turns you, and both lift."
)
_CRAFT_ADVICE = "Gold armour is unbreakable. Any other block is not, and the white one is the core."
_TRAINED = "rookie", "veteran", "champion", "ranger", "champion-0.3", "champion-0.4"
_FOR_CRAFT = "hunter", "mechanic", "lander", "camper", "dodger", "ambusher", "idle", "random"
_ROCKET = Keypad(
    (
        Key("Left booster", Action.LEFT, ("KeyA", "ArrowLeft")),
        Key("Right booster", Action.RIGHT, ("KeyD", "ArrowRight")),
    ),
    {
        1: "A or \u2190 lights the left booster, D or \u2192 the right",
        2: "blue flies with A and D, red with \u2190 and \u2192",
    },
)
_CRAFT = Keypad(
    (
        Key("Strafe left", Intent.STRAFE_LEFT, ("KeyQ", "Comma")),
        Key("Turn left", Intent.TURN_LEFT, ("KeyA", "ArrowLeft")),
        Key("Forward", Intent.FORWARD, ("KeyW", "ArrowUp")),
        Key("Back", Intent.BACK, ("KeyS", "ArrowDown")),
        Key("Turn right", Intent.TURN_RIGHT, ("KeyD", "ArrowRight")),
        Key("Strafe right", Intent.STRAFE_RIGHT, ("KeyE", "Period")),
    ),
    {
        1: "W and S go forward and back, A and D turn, Q and E strafe",
        2: "blue flies with W A S D and Q E, red with the arrows, comma and full stop",
    },
)
_MISSILE_ADVICE = (
    "A missile leaves the nose, and a lob hurts more. Orange jars hold missiles, and blue ones "
    "energy for the shield."
)
_WEAPONS = Keypad(
    (
        Key("Fire", Action.FIRE, ("KeyF", "KeyK")),
        Key("Shield", Action.SHIELD, ("KeyG", "KeyL")),
    ),
    {1: "F fires, and G raises the shield", 2: "blue fires and shields with F G, red with K L"},
)
_GAUGE_COLOURS = {"landing": GOLD, "missiles": SURGE, "energy": SHIELD}


class DuelLook(Look):
    main_parameters = ("gravity", "thrust", "mass", "booster_offset", "inertia_scale", "burn_rate")
    solo_label = "nobody: just land"
    credit = "The original RKT.BTL is by Tito Cazou."

    def __init__(self, game: Physics) -> None:
        super().__init__(game)
        self.has_maps = game.arena is not None

    @property
    def title(self) -> str:
        return "RKT.BTL" if self.game.name == Physics.name else super().title

    @property
    def goal(self) -> str:
        goal = _GOAL if self.game.name == Physics.name else super().goal
        advice = _CRAFT_ADVICE if self.game.craft else _ROCKET_ADVICE
        return " ".join([goal, advice, *[_MISSILE_ADVICE] * bool(self.game.missiles)])

    @property
    def keypad(self) -> Keypad:
        def by_intents(held: Array, state: State, seat: int) -> Array:
            return thrusters_for(held & ~WEAPONS, state, seat, self.game) | held & WEAPONS

        pad = _CRAFT._replace(action=by_intents) if self.game.craft else _ROCKET
        if not self.game.missiles:
            return pad
        hints = {people: f"{hint}; {_WEAPONS.hints[people]}" for people, hint in pad.hints.items()}
        return pad._replace(keys=pad.keys + _WEAPONS.keys, hints=hints)

    @property
    def opponents(self) -> Sequence[str]:
        usual = _FOR_CRAFT if self.game.craft else [*_TRAINED, "idle", "random", *self.game.pilots]
        armed = ["gunner"] if self.game.craft else ["marksman", "gunner"]
        return armed * bool(self.game.missiles) + [name for name in usual if name not in armed]

    @property
    def sliders(self) -> list[str]:
        return [name for name in super().sliders if not (self.game.craft and name in ROCKET_ONLY)]

    def figures(self, state: State) -> Mapping[str, str]:
        (boost, authority), gravity = _handling(state, self.game), float(self.game.gravity)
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
        rocket = states.rockets[seat]
        return {
            "x (m)": rocket.x,
            "y (m)": rocket.y,
            "speed (m/s)": np.hypot(rocket.vx, rocket.vy),
            "tilt (deg)": np.degrees(np.unwrap(rocket.theta)),
            "spin (rad/s)": rocket.omega,
            "fuel": rocket.fuel,
            "landing (ticks)": rocket.stable_ticks,
        }

    def held(self, states: State, seat: int) -> Mapping[str, Any]:
        """Those that really burn. A state holds the action that led to it."""
        rocket, names = states.rockets[seat], ["left", "right"]
        lit = rocket.action[1:] * (rocket.alive & (rocket.fuel > 0))[:-1]
        if states.craft:
            lit &= states.craft[seat].attached[:-1]
            names = list(map(str, range(states.craft[seat].parts.thrusters[0].item().bit_count())))
        held = {name: lit >> bit & 1 > 0 for bit, name in enumerate(names)}
        if states.arena and states.arena.weapons:
            weapons = states.arena.weapons[seat]
            held["fire"] = np.diff(weapons.reloaded) > 0
            held["shield"] = states.tick[1:] <= weapons.shield_ends[1:]
        return held


@jax.jit
@usual_promotion()
def _handling(state: State, params: Physics) -> tuple[Array, Array]:
    """The acceleration straight ahead, and the lesser angular one, of what seat 0 flies."""
    frame = Airframe(weighed(state.craft[0], params) if state.craft else None, params)
    return frame.boost, jnp.minimum(*frame.authority)
