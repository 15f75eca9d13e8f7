"""Craft as plain grids of symbols, worked out with NumPy and SciPy alone."""

import jax
import numpy as np
from scipy import ndimage

import rktbtl_jax as rk

SIZE, THRUST, GRAVITY = 0.48, 29.0, 9.0
MASSES = {"C": 0.3, "A": 0.4, "F": 0.1, "T": 0.25, "L": 0.1} | dict.fromkeys("^v<>", 0.15)
MASSES = {symbol: 1.4 * share for symbol, share in MASSES.items()}
ARROWS = {"^": (-1, 0), "v": (1, 0), "<": (0, -1), ">": (0, 1)}  # in rows and columns


def random_grid(rng):
    """Grown from the core, as often into a winding line as into a lump."""
    grid, blocks, count = np.full((11, 11), "."), [(5, 5)], rng.integers(1, 17)
    grid[5, 5], winds = "C", rng.random() < 0.5
    for _ in range(200):
        row, column = blocks[-1 if winds else rng.integers(len(blocks))]
        arrow = rng.choice(list(ARROWS))
        cell = row - ARROWS[arrow][0], column - ARROWS[arrow][1]
        if (grid != ".").sum() < count and 0 < min(cell) <= max(cell) < 10 and grid[cell] == ".":
            if rng.random() < 0.35 and np.isin(grid, list(ARROWS)).sum() < 8:
                grid[cell] = arrow
            else:
                grid[cell] = rng.choice(list("AFFTL"))
                blocks.append(cell)
    return grid


def picture(grid):
    return "".join("".join(row) + "\n" for row in grid)


def flipped(grid):
    return np.array(
        [list(row) for row in picture(grid[:, ::-1]).translate({60: 62, 62: 60}).split()]
    )


def designs_of(grids):
    return rk.Design.stacked([rk.load_design(picture(grid)) for grid in grids])


def slots(grid):
    """The cell of each slot: thrusters first, in reading order."""
    is_thruster = np.isin(grid, list(ARROWS))
    return [
        tuple(c)
        for these in (is_thruster, ~is_thruster & (grid != "."))
        for c in np.argwhere(these)
    ]


def place_of(cell):
    """In metres from the core."""
    return SIZE * np.array([cell[1] - 5, 5 - cell[0]])


def bulk(grid):
    """Mass, centre and inertia, by cutting each block into 40 by 40 points."""
    density = np.kron(np.vectorize(lambda s: MASSES.get(s, 0.0))(grid), np.ones((40, 40))) / 1600
    centre, places = np.array(ndimage.center_of_mass(density)), np.indices(density.shape)
    squared = ((places - centre[:, None, None]) ** 2).sum(0) + 1 / 6
    inertia = (density * squared).sum() * (SIZE / 40) ** 2
    return density.sum(), place_of((centre + 0.5) / 40 - 0.5), inertia


def still_attached(grid):
    labels, _ = ndimage.label(np.isin(grid, list("CAFTL")))
    held = labels == labels[5, 5]
    for arrow, way in ARROWS.items():
        held |= (grid == arrow) & np.roll(labels == labels[5, 5], np.negative(way), (0, 1))
    return np.where(held, grid, ".")


def thrusters(grid):
    """For each, its push and its torque about the centre of mass, for a thrust of 1."""
    centre, rows = bulk(grid)[1], []
    for cell in slots(grid):
        if grid[cell] in ARROWS:
            (down, right), arm = ARROWS[grid[cell]], place_of(cell) - centre
            rows.append((right, -down, arm[0] * -down - arm[1] * right))
    return np.reshape(rows, (-1, 3))


def module_motion(state, seat):
    """Where each slot is, its velocity, spin and mass, and whether it is attached: [n, 16]."""
    rocket, craft = jax.device_get((state.rockets[seat], state.craft[seat]))
    whole = {name: np.asarray(value, float)[..., None] for name, value in vars(rocket).items()}
    cell, centre, debris = craft.modules.cell, craft.bulk.centre, craft.debris
    arm = SIZE * (cell.x + 1j * cell.y) - (centre.x + 1j * centre.y)[..., None]
    arm, has = arm * np.exp(1j * whole["theta"]), np.asarray(craft.has)
    at = np.where(
        has, whole["x"] + 1j * whole["y"] + arm, debris.position.x + 1j * debris.position.y
    )
    own = whole["vx"] + 1j * whole["vy"] + 1j * whole["omega"] * arm
    velocity = np.where(has, own, debris.velocity.x + 1j * debris.velocity.y)
    mass = np.array([0, *(MASSES[symbol] for symbol in "CAFTL^v<>")])[craft.modules.kind]
    return (
        at,
        velocity,
        np.where(has, whole["omega"], debris.spin),
        mass * (has | debris.flies),
        has,
    )


def momenta(state):
    """Linear as a complex number, angular about the middle of the arena, and kinetic energy."""
    linear = angular = energy = 0
    for at, velocity, spin, mass, _ in (module_motion(state, seat) for seat in (0, 1)):
        linear += (mass * velocity).sum(-1)
        angular += (mass * (((at - 18j).conj() * velocity).imag + SIZE**2 / 6 * spin)).sum(-1)
        energy += (mass * (abs(velocity) ** 2 + SIZE**2 / 6 * spin**2)).sum(-1) / 2
    return linear, angular, energy
