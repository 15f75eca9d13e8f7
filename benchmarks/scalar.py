"""Simulators that play one match at a time, on one core. Each gives its ticks a second."""

import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import rktbtl_jax as rk
from benchmarks.cases import CRAFT, CRASHING_TICKS
from rktbtl_jax.games.duel.craft.structure import arms

_PYMUNK_MATCHES = 200


class _Ship(NamedTuple):
    body: Any
    shapes: list[Any]
    thrusters: list[Any]  # a force, and the point that it acts on


def baseline() -> float:
    """scalar_duel.c, built for this machine."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("scalar_duel.c"), Path(folder, "scalar_duel")
        subprocess.run(["cc", "-O3", "-march=native", source, "-lm", "-o", program], check=True)
        return float(subprocess.check_output([program]).split()[0])


def pymunk_duel() -> float:
    """Two capsules with two boosters each, the pads and the bounds, with no legs or rules."""
    import pymunk

    p = rk.Params().to_dict()
    ships = []
    for _ in range(2):
        body = pymunk.Body(p["mass"], float(rk.Params().inertia))
        engine, nose = (0, -p["com"] * p["height"]), (0, (1 - p["com"]) * p["height"])
        boosters = [((0, p["thrust"]), (side * p["booster_offset"], 0)) for side in (-1, 1)]
        ships.append(_Ship(body, [pymunk.Segment(body, engine, nose, p["hull_radius"])], boosters))
    return _fly_in_pymunk(ships)


def pymunk_craft() -> float:
    """The same, with a disc for each module of the two craft. Nothing breaks."""
    import pymunk

    params, ships = rk.Params(craft=CRAFT), []
    for craft in rk.reset(jax.random.key(0), params).craft or ():
        body = pymunk.Body(float(craft.bulk.mass), float(craft.bulk.inertia))
        discs, thrusters = [], []
        arm, push = arms(craft, params), craft.modules.push * params.thrust
        for slot in np.flatnonzero(craft.has):
            at, force = ((float(each.x[slot]), float(each.y[slot])) for each in (arm, push))
            discs.append(pymunk.Circle(body, float(params.hull_radius), at))
            thrusters += [(force, at)] * any(force)
        ships.append(_Ship(body, discs, thrusters))
    return _fly_in_pymunk(ships)


def _fly_in_pymunk(ships: list[_Ship]) -> float:
    import pymunk

    p = rk.Params().to_dict()
    space = pymunk.Space()
    space.gravity = 0, -p["gravity"]
    radius = p["pad_thickness"] / 2
    end, y = p["pad_width"] / 2 - radius, p["pad_y"] + radius
    lines = [((x - end, y), (x + end, y)) for x in (-p["pad_x"], p["pad_x"])]
    wall, ceiling = p["arena_half_width"] + radius, p["arena_height"] + radius
    corners = [(-wall, -radius), (wall, -radius), (wall, ceiling), (-wall, ceiling)]
    lines += zip(corners, corners[1:] + corners[:1], strict=True)
    space.add(*(pymunk.Segment(space.static_body, *line, radius) for line in lines))
    for ship in ships:
        space.add(ship.body, *ship.shapes)
    for shape in space.shapes:
        shape.elasticity = p["restitution"] ** 0.5  # pymunk multiplies the two shapes'

    chance, dt = random.Random(0), p["dt"]
    thrusters = [(ship.body, force, at) for ship in ships for force, at in ship.thrusters]
    began = time.perf_counter()
    for _ in range(_PYMUNK_MATCHES):
        for (body, *_), side in zip(ships, (-1, 1), strict=True):
            body.position, body.velocity = (side * p["pad_x"], p["start_y"]), (0, 0)
            body.angle = body.angular_velocity = 0
        for _ in range(CRASHING_TICKS):
            for body, force, at in thrusters:
                if chance.getrandbits(1):
                    body.apply_force_at_local_point(force, at)
            space.step(dt)
    return _PYMUNK_MATCHES * CRASHING_TICKS / (time.perf_counter() - began)
