"""What each thing in the duel's picture is."""

from collections.abc import Iterator
from typing import Any

from rktbtl_jax.core.marks import turned
from rktbtl_jax.core.widgets import Sign
from rktbtl_jax.games.duel.arena.scene import Kind
from rktbtl_jax.games.duel.craft.design import Module
from rktbtl_jax.games.duel.look.arena_art import Outline, obstacle_shapes, small_things
from rktbtl_jax.games.duel.look.art import Stage, shapes_of
from rktbtl_jax.games.duel.look.craft_art import look_of, module_shapes
from rktbtl_jax.games.duel.look.gunfire import gunfire_shapes

_MODULES = {
    Module.CORE: ("core", "A craft that loses it is dead."),
    Module.ARMOUR: ("armour", "Heavy, and nothing breaks it. Ram with it."),
    Module.FRAGILE: ("block", "Light, and a hard hit breaks it."),
    Module.TANK: ("tank", "Holds fuel, which is lost with it."),
    Module.LEG: ("leg", "A craft stands on two."),
    Module.UP: ("thruster", "Pushes away from its nozzle, and attaches by its other end."),
}
_OBSTACLES = {
    Outline(Kind.WALL, 0.6, 0.35): (
        "wall",
        "Solid. Hitting it fast with anything but gold is fatal.",
    ),
    Outline(Kind.PILLAR, 0.6, 0.2): ("pillar", "Solid, like a wall."),
    Outline(Kind.DEBRIS, 0.1, 0.7): ("rock", "Solid, but a few hits break it."),
    Outline(Kind.HAZARD, 0, 1.5): (
        "hazard",
        "You can fly through it, but it wears your hull away.",
    ),
    Outline(Kind.TRANSIENT, 0.5, 0.5): (
        "ice",
        "Comes and goes. It is solid until it has crumbled.",
    ),
}


def module_sign(kind: Module) -> Sign:
    name, angle = look_of(kind, 0)
    return Sign(*_MODULES.get(kind, _MODULES[Module.UP]), turned(module_shapes()[name], angle))


def legend(params: Any) -> Iterator[Sign]:
    shapes = {**shapes_of(Stage.of(params)), **small_things(), **gunfire_shapes()}
    yield Sign("pad", "Each side lands on the pad of its own colour.", shapes["target0"])
    if params.craft:
        yield from map(module_sign, _MODULES)
    else:
        yield Sign("rocket", "Its gold nose is unbreakable. Its engine is not.", shapes["rocket0"])
        yield Sign("wreck", "A rocket that is out.", shapes["wreck1"])
    on = params.arena.features if params.arena else {}
    for outline, words in _OBSTACLES.items():
        if ("transients" if outline.kind == Kind.TRANSIENT else "terrain") in on:
            yield Sign(*words, obstacle_shapes(outline)["0"])
    for features, shape, name, meaning in (
        ({"air"}, "arrow", "wind", "It blows that way. The longer the arrow, the harder."),
        ({"jars"}, "fuel jar", "fuel jar", "Touch it to refuel."),
        ({"jars"}, "boost jar", "boost jar", "More thrust, for a few seconds."),
        ({"missiles"}, "missile0", "missile", "It leaves the nose, and falls. A lob hurts more."),
        ({"missiles"}, "shield", "shield", "Stops missiles for a moment, and costs energy."),
        ({"jars", "missiles"}, "surge jar", "surge jar", "More missiles."),
        ({"jars", "missiles"}, "overdrive jar", "overdrive jar", "More energy for the shield."),
    ):
        if features <= on.keys():
            yield Sign(name, meaning, shapes[shape])
