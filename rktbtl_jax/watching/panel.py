"""What is written over a match: names, gauges, the clock and the result."""

import math
from typing import Any

from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import (
    FAINT,
    GOLD,
    HEIGHT,
    INK,
    PANEL,
    PANEL_HEIGHT,
    WIDTH,
    Frame,
    Label,
    Mark,
    box,
    team_colour,
)
from rktbtl_jax.replays.recording import fate, fates, score_of, verdict

_MARGIN, _CAPTION, _BAR, _CLOCK = 16, 84, 280, 150
_ROWS = HEIGHT - 33, HEIGHT - 58, HEIGHT - 81
_HURRY = 10  # seconds left, at which the clock turns gold
_BANNER_Y = 560


PANEL_SHAPES = {
    "groove": [box("#272c4a", 0, -0.5, 1, 0.5)],
    "veil": [box(f"{PANEL}c8", 0, -0.5, 1, 0.5)],
    "panel": [box(PANEL, 0, HEIGHT - PANEL_HEIGHT - 8, WIDTH, HEIGHT)],
}


def panel(canvas: Canvas, state: Any, params: Game) -> None:
    """Two teams have a corner each, around the clock. More stand in a row, before it."""
    teams, left = params.team_count, float(params.time_limit - state.tick * params.dt)
    clock_x = WIDTH / 2 if teams <= 2 else WIDTH - _CLOCK / 2
    canvas.frame.marks.append(Mark("panel"))
    if is_extra := left < -params.dt / 2 and params.look.extra_seconds > 0:
        left += params.look.extra_seconds
        canvas.frame.labels.append(Label("extra time", clock_x, _ROWS[2] - 2, 16, GOLD))
    canvas.frame.labels.append(
        Label(
            f"{max(left, 0):.1f}",
            clock_x,
            HEIGHT - 62,
            42,
            GOLD if is_extra or left < _HURRY else INK,
            room=_CLOCK - _MARGIN,
        )
    )
    room = _CAPTION + _BAR if teams <= 2 else (WIDTH - _CLOCK) // teams - _MARGIN
    for team in range(teams):
        if canvas.names[team]:
            is_mirrored = teams == 2 and team == 1
            edge = WIDTH - _MARGIN if is_mirrored else _MARGIN + team * (room + _MARGIN)
            _column(canvas, state, params, team, edge, -room if is_mirrored else room)


def _column(canvas: Canvas, state: Any, params: Game, team: int, edge: float, room: float) -> None:
    """It reaches `room` to the right of `edge`, or to the left if that is negative."""

    def write(text: str, y: float, size: float, colour: str, most: float) -> None:
        canvas.frame.labels.append(Label(text, edge, y, size, colour, int(room < 0), most))

    if score := score_of(state, params, team):
        far = Label(
            score, edge + room, _ROWS[2] + 10, 66, team_colour(team), int(room > 0), abs(room) / 4
        )
        canvas.frame.labels.append(far)
        room *= 0.72
    write(canvas.names[team], _ROWS[0], 25, team_colour(team), abs(room))
    if phrase := fate(state, params, team):
        write(phrase, _ROWS[1] - 8, 19, FAINT, abs(room))
        return
    gauges = list(params.gauges(state, team).items())[: 2 * len(_ROWS[1:])]
    columns = 1 + (len(gauges) > len(_ROWS[1:]))
    gap = math.copysign(_MARGIN / 2, room) * (columns - 1)
    width = (room - gap) / columns
    for index, (caption, share) in enumerate(gauges):
        column, row = divmod(index, len(_ROWS[1:]))
        colour = params.look.gauge_colour(caption, team)
        _gauge(canvas, caption, share, colour, edge + column * (width + gap), _ROWS[1 + row], width)


def _gauge(
    canvas: Canvas, caption: str, share: float, colour: str, edge: float, y: float, room: float
) -> None:
    indent, frame = math.copysign(min(_CAPTION, abs(room) / 2), room), canvas.frame
    frame.labels.append(Label(caption, edge, y, 17, FAINT, int(room < 0), abs(indent) - 4))
    frame.marks.append(Mark("groove", edge + indent, y + 6, 0, room - indent, 11))
    length = round((room - indent) * min(max(float(share), 0), 1))
    bar = canvas.shape("box", colour)
    frame.marks.append(Mark(bar, edge + indent + length / 2, y + 6, 0, length, 11))


def ending(canvas: Canvas, state: Any, params: Game) -> None:
    told = state, params, canvas.names
    winners = [team_colour(team) for team in range(params.team_count) if state.won_by_team(team)]
    banner(canvas.frame, verdict(*told), ", ".join(fates(*told)), *winners)


def banner(frame: Frame, title: str, detail: str, colour: str = INK) -> None:
    frame.marks.append(Mark("veil", 0, _BANNER_Y, 0, WIDTH, 140))
    frame.labels.append(Label(title, WIDTH / 2, _BANNER_Y - (0 if detail else 18), 54, colour))
    frame.labels.append(Label(detail, WIDTH / 2, _BANNER_Y - 42, 23, INK))
