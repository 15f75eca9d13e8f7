"""What is written over the arena: names, fuel, the landing count, the clock and the result."""

from collections.abc import Sequence
from typing import Any

from rktbtl_jax.game.state import SEATS, target_side
from rktbtl_jax.replays.recording import Physics, fate, fates, verdict
from rktbtl_jax.watching.art import FAINT, GOLD, INK, SEAT_COLOURS
from rktbtl_jax.watching.marks import HEIGHT, WIDTH, Frame, Label, Mark

_MARGIN, _CAPTION, _BAR = 16, 84, 280
_ROWS = HEIGHT - 33, HEIGHT - 58, HEIGHT - 81
_HURRY = 10  # seconds left, at which the clock turns gold
_BANNER_Y = 560


def panel(frame: Frame, state: Any, physics: Physics, names: Sequence[str]) -> None:
    left = max(physics["time_limit"] - state.tick * physics["dt"], 0)
    colour = GOLD if left < _HURRY else INK
    frame.labels.append(Label(f"{left:.1f}", WIDTH / 2, HEIGHT - 62, 42, colour, room=200))
    for seat in SEATS:
        if names[seat]:
            tank = state.craft[seat].capacity if state.craft else physics["fuel"]
            _corner(frame, seat, names[seat], state.rockets[seat], tank, physics)


def _corner(frame: Frame, seat: int, name: str, rocket: Any, tank: float, physics: Physics) -> None:
    """Seat 0's is on the left, where it starts, and seat 1's is the mirror image."""
    inward = target_side(seat)
    edge = WIDTH / 2 - inward * (WIDTH / 2 - _MARGIN)

    def write(text: str, y: float, size: float, colour: str) -> None:
        frame.labels.append(Label(text, edge, y, size, colour, seat, _CAPTION + _BAR))

    write(name, _ROWS[0], 25, SEAT_COLOURS[seat])
    if not rocket.alive:
        write(fate(rocket.death), _ROWS[1] - 8, 19, FAINT)
        return
    gauges = (
        ("fuel", f"bar{seat}", rocket.fuel / (tank or 1)),
        ("landing", "gold", rocket.stable_ticks / physics["landing_ticks"]),
    )
    for y, (caption, shape, share) in zip(_ROWS[1:], gauges, strict=True):
        write(caption, y, 17, FAINT)
        for bar, length in (("groove", _BAR), (shape, round(_BAR * min(max(share, 0), 1)))):
            frame.marks.append(Mark(bar, edge + inward * _CAPTION, y + 6, 0, inward * length, 11))


def ending(frame: Frame, state: Any, names: Sequence[str]) -> None:
    winners = [SEAT_COLOURS[seat] for seat in SEATS if state.won_by(seat)]
    banner(frame, verdict(state, names), ", ".join(fates(state, names)), *winners)


def banner(frame: Frame, title: str, detail: str, colour: str = INK) -> None:
    frame.marks.append(Mark("veil", 0, _BANNER_Y, 0, WIDTH, 140))
    frame.labels.append(Label(title, WIDTH / 2, _BANNER_Y - (0 if detail else 18), 54, colour))
    frame.labels.append(Label(detail, WIDTH / 2, _BANNER_Y - 42, 23, INK))
