"""What the play page offers in the duel: an arena, its features, and each side's craft."""

from typing import Any

from rktbtl_jax.core.widgets import Choice
from rktbtl_jax.games.duel.arena.features import FEATURES, PRESETS
from rktbtl_jax.games.duel.craft.fleet import CATALOGUES, Fleet, name_of
from rktbtl_jax.games.duel.craft.picture import BUNDLED, design_from, picture_of

ROCKET, MIXED = "rocket", "your own mix"
SIDES = {"own_craft": "Your craft", "other_craft": "Opponent's craft"}  # by seat
_FEATURE_LABELS = {"terrain": "obstacles", "air": "wind", "transients": "ice"}
_DESIGNS = (ROCKET, *BUNDLED, *CATALOGUES)
_USUAL = "wasp"  # for the side that was not asked about
_NOTE = (
    "A craft is built of modules, which can be knocked off. Three options give another craft in "
    "each match: random, unseen (which pilots do not train with) and bundled (the named ones). "
    "A rocket fights only a rocket, so choosing or leaving one changes both sides."
)


def choices(params: Any) -> list[Choice]:
    on = set(params.arena.features if params.arena else ())
    preset = next((name for name, has in PRESETS.items() if set(has) == on), MIXED)
    found = [Choice("arena", "Arena", preset, _with(PRESETS, preset))]
    found += [Choice(name, _FEATURE_LABELS.get(name, name), name in on) for name in FEATURES]
    for seat, (side, label) in enumerate(SIDES.items()):
        name = name_of(params.craft.designs[seat]) if params.craft else ROCKET
        value = name if name in _DESIGNS else picture_of(params.craft.designs[seat].grid)
        found.append(Choice(side, label, value, _DESIGNS, True, _NOTE * seat, bool(seat)))
    return found


def with_choice(params: Any, name: str, value: Any) -> Any:
    if value == MIXED:  # it is offered only while it is chosen
        return params
    if name in SIDES:
        return params.replace(craft=_fleet(params.craft, list(SIDES).index(name), value))
    # A feature that stays on keeps its parameters.
    features = params.arena.features if params.arena else {}
    others = [each for each in features if each != name]
    wanted = PRESETS[value] if name == "arena" else others + [name] * value
    return params.replace(arena={each: features.get(each, True) for each in wanted})


def _with(options: Any, chosen: str) -> list[str]:
    return list(dict.fromkeys([*options, chosen]))


def _fleet(fleet: Fleet | None, seat: int, value: str) -> Fleet | None:
    """A rocket can only fight a rocket, so the other side changes too when that must be."""
    if value == ROCKET:
        return None
    design = value if value in _DESIGNS else design_from(value)  # never the name of a file
    fleet = fleet or Fleet(designs=value if value in _DESIGNS else _USUAL)
    return fleet.replace(designs=[design if s == seat else d for s, d in enumerate(fleet.designs)])
