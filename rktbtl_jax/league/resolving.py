"""From the arguments of `rk.League` to the checked settings of each of its worlds."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.league.schedules import checked_schedule, has_ranges
from rktbtl_jax.league.settings import LeagueSettings
from rktbtl_jax.pilots.loading import load_pilot
from rktbtl_jax.pilots.usual import usual_control, usual_fields
from rktbtl_jax.sim.paying import load_reward
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.worlds.registry import params_for
from rktbtl_jax.worlds.tables import MAX_WORLDS, by_dotted_names, checked_physics

# Drawn at random. A game's check reads a few numbers, and all their combinations then come up.
_CORNERS = 512
LEFT_TO_THE_GAME = [("fields", ()), ("control", "auto")]


def resolve_worlds(
    params: Game, worlds: Any, randomise: Any, schedule: Any, given: Mapping[str, Any]
) -> list[LeagueSettings]:
    """Return the settings of the first world, and then those of each of `worlds`."""
    if not isinstance(worlds, list | tuple) or len(worlds) >= MAX_WORLDS:
        raise InputTypeError(f"worlds must be a list of at most {MAX_WORLDS - 1} further worlds")
    tables = [_world_table(type(params), world) for world in worlds]
    ranges, asked = checked_ranges(type(params), randomise), _checked(given)
    if asked.get("solo"):
        asked |= against_one_pilot("idle", asked, tables)
    schedule = checked_schedule(type(params), schedule, LeagueSettings.declared)
    randomised = bool(ranges) or has_ranges(schedule)
    defaults = game_defaults([params, *(own["params"] for own in tables)], randomised, asked)
    known = {name: value for name, value in defaults.items() if name in LeagueSettings.declared}
    first = LeagueSettings(**known | asked, params=params, randomise=ranges, schedule=schedule)
    each = [first, *(first.replace(**table) for table in tables)]
    check_worlds(each)
    for own in each:
        check_extremes(own.params, own.ranges)
    return each


def game_defaults(
    worlds: Sequence[Game], randomised: bool, asked: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the settings that suit the first of these worlds, with the fields of them all."""
    params = worlds[0]
    opponents = tuple(params.training_opponents) if params.team_count > 1 else ()
    defaults = {"opponents": opponents} | params.training_defaults(randomised)
    defaults["control"] = usual_control(params)
    defaults["fields"] = (
        ()
        if asked.get("pixels")
        else usual_fields(worlds, randomised, bool(asked.get("group_width")))
    )
    if not load_reward(asked.get("reward", "win")).is_sparse:
        defaults["shaping"] = 0.0
    return defaults


def against_one_pilot(
    pilot: Any, asked: Mapping[str, Any], worlds: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """Return the settings by which every match is against this pilot. Others are refused."""
    alone = {"opponents": (pilot,), "opponent_share": 1.0}
    if clash := [name for name, value in alone.items() if asked.get(name, value) != value]:
        mode = (
            "solo has no opponent"
            if asked.get("solo")
            else "exploit trains against one pilot alone"
        )
        raise InputError(f"{mode}, so leave out {clash[0]}")
    if any(alone.keys() & table.keys() for table in worlds):
        raise InputError("with solo or exploit, leave the opponents out of worlds")
    return alone


def check_worlds(worlds: Sequence[LeagueSettings]) -> None:
    """Refuse settings that one network cannot play in all of these worlds."""
    if both := sorted(worlds[0].schedule.keys() & worlds[0].randomise.keys()):
        raise InputError(f"{both[0]} is both randomised and scheduled: schedule its range instead")
    for own in worlds:
        if own.solo and not own.params.has_solo:
            raise InputError(f"{own.params.name} has no solo task")
        if not own.pixels:
            check_fields(own.fields, own.params.fields)
        own.spec.checked(own.fields).check_suits(own.params)

    def sizes(control: str) -> set[int]:
        return {own.params.control(control).choices for own in worlds}

    if len(found := sizes(control := worlds[0].control)) > 1:
        fitting = [name for name in worlds[0].params.controls if len(sizes(name)) == 1]
        raise InputError(
            f"the control {control} has from {min(found)} to {max(found)} choices in "
            f"these worlds: set control to one of {', '.join(fitting) or 'the same size in all'}"
        )


def checked_ranges(game: type[Game], table: Any) -> dict[str, tuple[float, ...]]:
    """Return the lowest and the highest value of each parameter that is to be randomised."""
    if not isinstance(table, Mapping):
        raise InputTypeError(f"randomise must be a table of ranges, not {table!r}")
    ranges = {}
    for name, ends in by_dotted_names(game, table).items():
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise InputTypeError(f"a range is [lowest, highest], but that of {name} is {ends!r}")
        low, high = ranges[name] = tuple(checked_physics(game, {name: end})[name] for end in ends)
        if name in game.switches or game.all_specs()[name].is_static:
            raise InputError(f"{name} decides shapes, so it cannot differ between matches")
        if low > high:
            raise InputError(f"the range of {name} must start with its lowest value, not {low:g}")
    return ranges


def check_extremes(params: Game, ranges: Mapping[str, Sequence[float]]) -> None:
    """Refuse values that would together give a world which the game itself refuses."""
    rng, specs = np.random.default_rng(0), params.all_specs()
    corners = {
        name: rng.choice([min(values), max(values)], _CORNERS)
        for name, values in ranges.items()
        if name in specs
    }
    try:
        if corners:
            params.replace(**corners)
    except InputError as error:
        raise InputError(f"with the values given for {', '.join(corners)}: {error}") from None


def as_frozen(given: Any) -> Any:
    """Return `frozen` as a list of pilots. It may also be one pilot, or a dict by role or seat."""
    if isinstance(given, Mapping):
        return [
            f"{place}={pilot}"
            if isinstance(pilot, str | os.PathLike)
            else load_pilot({place: pilot})
            for place, pilot in given.items()
        ]
    return [given] if isinstance(given, str | os.PathLike) or callable(given) else given


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """None leaves a setting out."""
    declared = LeagueSettings.declared
    for name in given.keys() - declared.keys():
        raise InputTypeError(unknown_name("setting of a league", name, declared))
    given = {**given, "frozen": as_frozen(given.get("frozen"))}
    values = {name: declared[name].checked(name, v) for name, v in given.items() if v is not None}
    return {name: value for name, value in values.items() if (name, value) not in LEFT_TO_THE_GAME}


def _world_table(game: type[Game], world: Any) -> dict[str, Any]:
    table = dict(world) if isinstance(world, Mapping) else {"params": world}
    if type(params := table.pop("params", None)) is not game:
        raise InputTypeError(
            f"each of worlds is a game of {game.name}, or a dict with one as its params, "
            f"not {world!r:.80}"
        )
    own = _checked(table)
    if shared := [name for name in own if not LeagueSettings.declared[name].by_world]:
        raise InputError(f"{shared[0]} is the same in all worlds: give it to League itself")
    return own | {"params": params_for((), params)}
