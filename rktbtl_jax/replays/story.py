"""How a match went, in words. These take NumPy arrays."""

from collections.abc import Sequence

from rktbtl_jax.core.branching import separately
from rktbtl_jax.core.engine import phrase_of
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.marks import COLOUR_NAMES
from rktbtl_jax.core.state import GameState


def told_apart(names: Sequence[str]) -> list[str]:
    """Teams of the same name get their colours."""
    return [
        f"{name} ({COLOUR_NAMES[team % len(COLOUR_NAMES)]})"
        if name and names.count(name) > 1
        else name
        for team, name in enumerate(names)
    ]


def winner(state: GameState, params: Game) -> int | None:
    return next((team for team in range(params.team_count) if state.won_by_team(team)), None)


def verdict(state: GameState, params: Game, names: Sequence[str]) -> str:
    if (team := winner(state, params)) is not None:
        return f"{told_apart(names)[team]} wins"
    return "unfinished" if state.playing else "nobody wins"


def reasons(state: GameState, params: Game, names: Sequence[str]) -> list[str]:
    """Return why it ended: the clock, any score, and what became of each team that did not win.

    A team without a name goes unmentioned.
    """
    named = [(team, name) for team, name in enumerate(told_apart(names)) if name]
    fates = [_what_became_of(state, params, team, name) for team, name in named]
    return list(filter(None, [_lateness(state, params), _scores(state, params), *fates]))


def full_reasons(state: GameState, params: Game, names: Sequence[str]) -> list[str]:
    """Return `reasons`, and how the winner won."""
    return list(
        filter(None, [*reasons(state, params, names), _how_it_was_won(state, params, names)])
    )


def score_of(state: GameState, params: Game, team: int) -> str:
    """Return the game's first tally. Empty if it keeps none."""
    return next((f"{float(each):g}" for each in params.tallies(state, team).values()), "")


def fate(state: GameState, params: Game, team: int) -> str:
    """Return how a team was put out, or "" for as long as any of its seats is alive."""
    if not params.causes:
        return ""
    deaths = [int(params.death(state, seat)) for seat in params.seats_of(team)]
    return phrase_of(params, deaths[0]) if all(deaths) else ""


@separately
def _lateness(state: GameState, params: Game) -> str:
    is_past_time = state.tick >= round(float(params.time_limit / params.dt))
    is_late = winner(state, params) is None and is_past_time
    return "time is up" if is_late and params.any_alive(state, params.seats) else ""


@separately
def _scores(state: GameState, params: Game) -> str:
    first = winner(state, params)
    teams = sorted(range(params.team_count), key=lambda team: team != first)
    return " to ".join(filter(None, (score_of(state, params, team) for team in teams)))


@separately
def _what_became_of(state: GameState, params: Game, team: int, name: str) -> str:
    if not (phrase := fate(state, params, team)) and not (state.playing or state.won_by_team(team)):
        phrase = params.look.remark(state, team)
    return phrase and f"{name} {phrase}"


@separately
def _how_it_was_won(state: GameState, params: Game, names: Sequence[str]) -> str:
    if (team := winner(state, params)) is None or not (how := params.look.remark(state, team)):
        return ""
    return f"{told_apart(names)[team]} {how}"
