"""What is written over a match in a picture or a video: names, gauges, the clock and the result."""

import math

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
    Label,
    Mark,
    box,
    team_colour,
)
from rktbtl_jax.core.state import GameState
from rktbtl_jax.replays.story import reasons, verdict, winner
from rktbtl_jax.watching.readout import Column, Readout

_MARGIN, _CAPTION, _BAR, _CLOCK = 16, 84, 280, 150
_ROWS = HEIGHT - 33, HEIGHT - 58, HEIGHT - 81
_BANNER_Y = 560


PANEL_SHAPES = {
    "groove": [box("#272c4a", 0, -0.5, 1, 0.5)],
    "veil": [box(f"{PANEL}c8", 0, -0.5, 1, 0.5)],
    "panel": [box(PANEL, 0, HEIGHT - PANEL_HEIGHT - 8, WIDTH, HEIGHT)],
}


def panel(canvas: Canvas, shown: Readout) -> None:
    """Two teams have a corner each, around the clock. More stand in a row, before it."""
    teams, labels = len(shown.teams), canvas.frame.labels
    clock_x = WIDTH / 2 if teams <= 2 else WIDTH - _CLOCK / 2
    canvas.frame.marks.append(Mark("panel"))
    if shown.note:
        labels.append(Label(shown.note, clock_x, _ROWS[2] - 2, 16, GOLD))
    colour = GOLD if shown.is_urgent else INK
    labels.append(Label(shown.clock, clock_x, HEIGHT - 62, 42, colour, room=_CLOCK - _MARGIN))
    room = _CAPTION + _BAR if teams <= 2 else (WIDTH - _CLOCK) // teams - _MARGIN
    for team, column in enumerate(shown.teams):
        if canvas.names[team]:
            is_mirrored = teams == 2 and team == 1
            edge = WIDTH - _MARGIN if is_mirrored else _MARGIN + team * (room + _MARGIN)
            _column(canvas, column, team, edge, -room if is_mirrored else room)


def _column(canvas: Canvas, shown: Column, team: int, edge: float, room: float) -> None:
    """Draw a team's column. It reaches `room` to the right of `edge`, or left if negative."""
    labels, colour, anchor = canvas.frame.labels, team_colour(team), int(room < 0)
    if shown.score:
        labels.append(
            Label(shown.score, edge + room, _ROWS[2] + 10, 66, colour, 1 - anchor, abs(room) / 4)
        )
        room *= 0.72
    labels.append(Label(canvas.names[team], edge, _ROWS[0], 25, colour, anchor, abs(room)))
    if shown.fate:
        labels.append(Label(shown.fate, edge, _ROWS[1] - 8, 19, FAINT, anchor, abs(room)))
    columns, gap = math.ceil(len(shown.gauges) / len(_ROWS[1:])), math.copysign(_MARGIN / 2, room)
    for index, gauge in enumerate(shown.gauges):
        (column, row), width = divmod(index, len(_ROWS[1:])), (room + gap) / columns
        _gauge(canvas, *gauge, edge + column * width, _ROWS[1 + row], width - gap)


def _gauge(
    canvas: Canvas, caption: str, share: float, colour: str, edge: float, y: float, room: float
) -> None:
    indent, frame = math.copysign(min(_CAPTION, abs(room) / 2), room), canvas.frame
    frame.labels.append(Label(caption, edge, y, 17, FAINT, int(room < 0), abs(indent) - 4))
    frame.marks.append(Mark("groove", edge + indent, y + 6, 0, room - indent, 11))
    length = round((room - indent) * share)
    bar = canvas.shape("box", colour)
    frame.marks.append(Mark(bar, edge + indent + length / 2, y + 6, 0, length, 11))


def ending(canvas: Canvas, state: GameState, params: Game) -> None:
    told, team, frame = (state, params, canvas.names), winner(state, params), canvas.frame
    detail, colour = ", ".join(reasons(*told)), INK if team is None else team_colour(team)
    frame.marks.append(Mark("veil", 0, _BANNER_Y, 0, WIDTH, 140))
    frame.labels.append(
        Label(verdict(*told), WIDTH / 2, _BANNER_Y - (0 if detail else 18), 54, colour)
    )
    frame.labels.append(Label(detail, WIDTH / 2, _BANNER_Y - 42, 23, INK))
