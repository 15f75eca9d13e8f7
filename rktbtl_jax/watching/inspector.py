"""The numbers, the events and the result that a replay's page shows beside the picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rktbtl_jax.core.buttons import Keypad
from rktbtl_jax.core.canvas import Viewport
from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import team_colour
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.replays.story import full_reasons, told_apart, verdict, winner

MOST_EVENTS = 200  # a game that tallies something on most ticks would bury the scrubber
_DIGITS = 2


def inspection(match: Recording) -> dict[str, Any]:
    """Return all that the replay page's inspector shows, which web/inspector.js lays out."""
    params, names = match.params, told_apart(match.names)
    events = sorted(each for each in params.look.events(match.states) if names[each.team])
    told = *match.last_moment(), match.names
    team = winner(*told[:2])
    return {
        "result": {
            "verdict": verdict(*told),
            "colour": None if team is None else team_colour(team),
            "reasons": full_reasons(*told),
            "task": params.look.solo_goal * (params.has_solo and not all(names)),
        },
        "events": [
            {"at": at, "team": team, "symbol": symbol, "text": f"{names[team]} {phrase}"}
            for at, team, phrase, symbol in events[:: 1 + len(events) // (MOST_EVENTS + 1)]
        ],
        "seats": [_seat(match, seat) for seat in params.seats if names[params.teams[seat]]],
    }


def places(match: Recording, viewports: Sequence[Viewport]) -> dict[int, list[list[int]]]:
    """Return where each seat is in each picture, if the inspector cannot show them all at once."""
    params = match.params
    if len(params.teams) <= 2 or type(params).position is Game.position:  # which only guesses
        return {}
    found = each_match(params, lambda g, s: [g.position(s, n) for n in g.seats], match.states)
    return {
        seat: [[*map(round, v.place(*at))] for v, at in zip(viewports, track.T, strict=False)]
        for seat, track in enumerate(np.nan_to_num(found))
    }


def _seat(match: Recording, seat: int) -> dict[str, Any]:
    params, states, team = match.params, match.states, match.params.teams[seat]
    role = params.role_of(seat)
    mates = [mate for mate in params.seats_of(team) if params.role_of(mate) == role]
    name = ", ".join(filter(None, [told_apart(match.names)[team], role]))
    curves = dict(params.look.curves(states, seat))
    if params.has_throttle:  # a state holds the levels that led to it
        levels, keys = (
            np.pad(states.last_action(seat)[1:], [(0, 1), (0, 0)]),
            Keypad.of(params.buttons).keys,
        )
        curves |= {key.label.lower(): each for key, each in zip(keys, levels.T, strict=True)}
    acts = each_match(params, lambda g, s: g.is_alive(s, seat) & s.playing, states)
    reading = next((each._asdict() for each in match.readings if each.seat == seat), None)
    return {
        "name": f"{name} {mates.index(seat) + 1}" if mates[1:] else name,
        "seat": seat,
        "number": f"{mates.index(seat) + 1}" * bool(mates[1:]),
        "team": team,
        "acts": np.asarray(acts[:-1], int).tolist(),
        "actions": params.look.action_names(states, seat),
        "colour": team_colour(team),
        "curves": [
            (title, np.nan_to_num(np.asarray(curve, float)).round(_DIGITS).tolist())
            for title, curve in curves.items()
        ],
        "held": [
            (n, np.asarray(held, int).tolist())
            for n, held in params.look.held(states, seat).items()
        ],
        "reading": reading,
    }
