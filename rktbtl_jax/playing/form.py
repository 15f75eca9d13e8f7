"""What a page needs to offer the choices, and to explain the world that was chosen."""

from typing import Any

import numpy as np

from rktbtl_jax.core.game import Game
from rktbtl_jax.playing.live_match import Opponent
from rktbtl_jax.playing.menu import Menu
from rktbtl_jax.playing.setup import PACES, Setup

_SLIDER_KEYS = ("default", "unit", "low", "high", "meaning")


def form(setup: Setup, menu: Menu) -> dict[str, Any]:
    """Return the set-up view's content, which web/form.js lays out."""
    params, look = setup.params, setup.params.look
    editor = look.editor
    return {
        **form_of_a_world(params, setup.opponent),
        "games": [(name, each.look.title) for name, each in menu.games.items()],
        "choices": [choice._asdict() for choice in look.choices],
        "opponents": [
            {"id": name, "label": each.label, "group": each.group, "note": each.note}
            for name, each in menu.opponents(params).items()
        ],
        "opponent": setup.pick.opponent,
        "editor": editor
        and {
            "title": editor.title,
            "size": editor.size,
            "palette": list(editor.palette().items()),
            "examples": list(editor.examples().items()),
        },
    }


def relation_in(params: Game) -> str:
    return "against" if params.team_count > 1 else "with"


def form_of_a_world(params: Game, opponent: Opponent, seat: int = 0) -> dict[str, Any]:
    """Return the part of the form that offers no other world, for a person in that seat."""
    look = params.look.for_seat(seat)
    return {
        "game": params.name,
        "title": look.title,
        "goal": opponent.goal_in(params, seat),
        "credit": look.credit,
        "relation": relation_in(params).capitalize(),
        "people": opponent.people,
        "team": params.teams[seat],
        "keys": [key._asdict() for key in look.keypad.keys],
        "legend": look.legend,
        "hasMaps": look.has_maps,
        "paces": PACES,
        "mainParameters": look.main_parameters or look.sliders,
        "parameters": [
            {
                "name": name,
                "isWhole": spec.dtype is not np.float32,
                **{key: getattr(spec, key) for key in _SLIDER_KEYS},
            }
            for name, spec in ((name, params.specs[name]) for name in look.sliders)
        ],
    }
