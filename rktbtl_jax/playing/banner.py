"""The line under the arena: what is going on, and why. The page adds what to press next."""

from collections.abc import Sequence
from typing import NamedTuple

from rktbtl_jax.core.branching import joined, separately
from rktbtl_jax.core.engine import phrase_of
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.marks import team_colour
from rktbtl_jax.core.state import GameState
from rktbtl_jax.playing.live_match import Opponent
from rktbtl_jax.replays.story import full_reasons, reasons, verdict, winner


class Banner(NamedTuple):
    title: str
    reason: str = ""
    colour: str | None = None
    is_out: bool = False  # nobody at the keyboard can do anything more in this match


class Situation(NamedTuple):
    """A live match, as the person in `seat` sees it."""

    state: GameState
    params: Game
    opponent: Opponent
    names: Sequence[str]
    seconds: float
    seat: int = 0


def banner(phase: str, situation: Situation) -> Banner:
    """Return the words that the page shows over the match."""
    state, params, opponent, names, seconds, seat = situation
    if phase == "ready":
        goal, stop, _ = opponent.goal_in(params, seat).partition(". ")
        return Banner("Ready", goal + stop.strip())
    if phase == "over":
        story = joined(", ", full_reasons(state, params, names), prefix=": ")
        return _verdict(situation, f"After {seconds:.1f} s{story}.")
    if phase == "paused":
        return Banner("Paused", f"{seconds:.1f} s have been played.")
    if params.causes and not params.any_alive(state, params.seats[seat : seat + opponent.people]):
        how, name = phrase_of(params, int(params.death(state, seat))), names[params.teams[seat]]
        return Banner("You are out", f"{name} {how}, and the match goes on.", is_out=True)
    if opponent.people > 1:
        return Banner("Playing", joined(", ", reasons(state, params, names)))
    return Banner("Playing", _advice(state, params.look.for_seat(seat)))


@separately
def _verdict(situation: Situation, reason: str) -> Banner:
    state, params, opponent, names, *_ = situation
    team = winner(state, params)
    alone = "Well done" if team == 0 else "Not this time"
    title = alone if opponent.is_solo else verdict(state, params, names)
    return Banner(title, reason, None if team is None else team_colour(team))


@separately
def _advice(state: GameState, look: Look) -> str:
    return look.advice(state) if look.advises_any_seat or not look.seat else ""
