"""The line under the arena: what is going on, and why. The page adds what to press next."""

from typing import NamedTuple

from rktbtl_jax.core.engine import phrase_of
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import team_colour
from rktbtl_jax.playing.live_match import LiveMatch
from rktbtl_jax.replays.story import full_reasons, reasons, verdict, winner


class Banner(NamedTuple):
    title: str
    reason: str = ""
    colour: str | None = None
    is_out: bool = False  # nobody at the keyboard can do anything more in this match


def banner(phase: str, match: LiveMatch, params: Game) -> Banner:
    """Return the words that the page shows over the match."""
    state, look, opponent = match.now, params.look, match.opponent
    told = state, params, match.names
    if phase == "ready":
        goal, stop, _ = opponent.goal_in(params).partition(". ")
        return Banner("Ready", goal + stop.strip())
    if phase == "over":
        team, story = winner(state, params), ", ".join(full_reasons(*told))
        reason = f"After {match.seconds:.1f} s{': ' * bool(story)}{story}."
        title = ("Not this time", "Well done")[team == 0] if opponent.is_solo else verdict(*told)
        return Banner(title, reason, None if team is None else team_colour(team))
    if phase == "paused":
        return Banner("Paused", f"{match.seconds:.1f} s have been played.")
    if params.causes and not params.any_alive(state, params.seats[: opponent.people]):
        how = phrase_of(params, int(params.death(state, 0)))
        return Banner("You are out", f"{match.names[0]} {how}, and the match goes on.", is_out=True)
    return Banner(
        "Playing", look.advice(state) if opponent.people == 1 else ", ".join(reasons(*told))
    )
