"""The sides from which a learner plays a world. Only a game with roles has more than one."""

from collections.abc import Sequence
from typing import NamedTuple

from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.league.settings import LeagueSettings
from rktbtl_jax.pilots.crew import first_of
from rktbtl_jax.pilots.loading import label_of
from rktbtl_jax.pilots.pilot import Pilot, can_fly, check_flies
from rktbtl_jax.util.errors import InputError


class Side(NamedTuple):
    team: int  # the learner's
    pilots: list[Pilot]  # the fixed ones that can fly the other teams


def lineups_of(
    settings: LeagueSettings, opponents: Sequence[Pilot], frozen: Sequence[Pilot]
) -> list[Lineup]:
    """Return a lineup for each team with roles of its own. They share the world's matches."""
    params = settings.params
    for source, pilot in zip(settings.frozen, frozen, strict=True):
        if all(can_fly(pilot, seat, params) for seat in params.seats):
            place = "ROLE" if params.roles else "SEAT"
            raise InputError(
                f"frozen {label_of(source)} would fly every seat: write {place}={label_of(source)}"
            )
    free = [s for s in params.seats if not any(can_fly(pilot, s, params) for pilot in frozen)]
    sides = _sides(settings, opponents, free)
    shared = settings.replace(matches=max(settings.matches // len(sides), 1))
    crew = first_of(frozen) if frozen else None
    return [Lineup.of(shared, side.team, side.pilots, crew) for side in sides]


def _sides(settings: LeagueSettings, opponents: Sequence[Pilot], free: list[int]) -> list[Side]:
    params, by_roles = settings.params, dict[tuple[str, ...], Side]()

    def against(team: int) -> list[int]:
        return [seat for seat in free if params.teams[seat] != team]

    def can_oppose(pilot: Pilot, team: int) -> bool:
        is_needed = against(team) or params.team_count == 1
        return bool(is_needed) and all(can_fly(pilot, seat, params) for seat in against(team))

    for team in range(params.team_count if params.roles and not settings.solo else 1):
        if roles := sorted(params.role_of(seat) for seat in free if params.teams[seat] == team):
            pilots = [pilot for pilot in opponents if can_oppose(pilot, team)]
            by_roles.setdefault(tuple(roles), Side(team, pilots))
    if not (sides := list(by_roles.values())):
        where = "" if params.roles and not settings.solo else " of team 0"
        raise InputError(f"every seat{where} is frozen, so nothing is left to learn")
    for source, pilot in zip(settings.opponents, opponents, strict=True):
        if not any(can_oppose(pilot, side.team) for side in sides):
            check_flies(pilot, against(sides[0].team), params, label_of(source))
    # A best response to one role's pilot has nothing to play from that role's side.
    opposed = [side for side in sides if side.pilots]
    return opposed if opposed and settings.opponent_share == 1 else sides
