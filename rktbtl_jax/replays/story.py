"""How a match went, in words. These take NumPy arrays."""

from collections.abc import Sequence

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
    """Return why it ended: the clock, any score, and what became of each team that did not win."""
    first = winner(state, params)
    is_past_time = state.tick >= round(float(params.time_limit / params.dt))
    is_late = bool(first is None and is_past_time and params.any_alive(state, params.seats))
    teams = sorted(range(len(names)), key=lambda team: team != first)
    score = " to ".join(filter(None, (score_of(state, params, team) for team in teams)))
    return ["time is up"] * is_late + [score] * bool(score) + _fates(state, params, names)


def full_reasons(state: GameState, params: Game, names: Sequence[str]) -> list[str]:
    """Return `reasons`, and how the winner won."""
    told = reasons(state, params, names)
    if (team := winner(state, params)) is not None and (how := params.look.remark(state, team)):
        told.append(f"{told_apart(names)[team]} {how}")
    return told


def score_of(state: GameState, params: Game, team: int) -> str:
    """Return the game's first tally. Empty if it keeps none."""
    return next((f"{float(each):g}" for each in params.tallies(state, team).values()), "")


def fate(state: GameState, params: Game, team: int) -> str:
    """Return how a team was put out, or "" for as long as any of its seats is alive."""
    if not params.causes:
        return ""
    deaths = [int(params.death(state, seat)) for seat in params.seats_of(team)]
    return phrase_of(params, deaths[0]) if all(deaths) else ""


def _fates(state: GameState, params: Game, names: Sequence[str]) -> list[str]:
    """A team without a name goes unmentioned."""

    def phrase(team: int) -> str:
        fell_short = not state.playing and not state.won_by_team(team)
        return fate(state, params, team) or (params.look.remark(state, team) if fell_short else "")

    told = ((name, phrase(team)) for team, name in enumerate(told_apart(names)) if name)
    return [f"{name} {phrase}" for name, phrase in told if phrase]
