"""What the play page offers in the duel: an arena, its features, and each side's craft."""

from typing import Any

from rktbtl_jax.core.widgets import Choice
from rktbtl_jax.games.duel.arena.features import FEATURES, PRESETS
from rktbtl_jax.games.duel.craft.fleet import CATALOGUES, Fleet, name_of
from rktbtl_jax.games.duel.craft.picture import BUNDLED, design_from

ROCKET, MIXED, DRAWN = "rocket", "your own mix", "your own design"
SIDES = {"own_craft": "Your craft", "other_craft": "Opponent's craft"}  # by seat
_FEATURE_LABELS = {"terrain": "obstacles", "air": "wind", "transients": "ice"}
_DESIGNS = (ROCKET, *BUNDLED, *CATALOGUES)


def choices(params: Any) -> list[Choice]:
    on = set(params.arena.features if params.arena else ())
    preset = next((name for name, has in PRESETS.items() if set(has) == on), MIXED)
    found = [Choice("arena", "Arena", preset, _with(PRESETS, preset))]
    found += [Choice(name, _FEATURE_LABELS.get(name, name), name in on) for name in FEATURES]
    for seat, (side, label) in enumerate(SIDES.items()):
        name = name_of(params.craft.designs[seat]) if params.craft else ROCKET
        name = name if name in _DESIGNS else DRAWN
        found.append(Choice(side, label, name, _with(_DESIGNS, name), takes_pictures=True))
    return found


def with_choice(params: Any, name: str, value: Any) -> Any:
    if value in {MIXED, DRAWN}:  # those are offered only while they are chosen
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
    if not fleet:
        return Fleet(designs=design)
    return fleet.replace(designs=[design if s == seat else d for s, d in enumerate(fleet.designs)])
