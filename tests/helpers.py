"""Matches as NumPy rows, and other things that many tests need."""

import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import rktbtl_jax as rk

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
POSIX_ONLY = pytest.mark.skipif(sys.platform == "win32", reason="Windows lacks what this tests")
KEY = jax.random.key(0)
COLUMNS = ("x", "y", "vx", "vy", "theta", "omega", "fuel", "legs_out", "stable_ticks", "death")
X, Y, VX, VY, THETA, OMEGA, FUEL, LEGS_OUT, STABLE_TICKS, DEATH = range(10)

# With the default rocket upright and both feet exactly at deck level.
STANDING_Y = 7.4 + 0.42 + 0.7 * np.cos(0.6)
RESTING_Y = STANDING_Y - 1.4 * 9 / 2000
PARKED = {"x": 10.0, "y": RESTING_Y, "legs_out": True}
FAR_AWAY = {"x": 0.0, "y": 1e6, "death": rk.Death.RAM}  # a wreck that never comes down in a test


def to_rows(state):
    """float64[..., 2, 10]"""
    rockets = jax.device_get(state.rockets)
    rows = [np.stack([getattr(rocket, name) for name in COLUMNS], -1) for rocket in rockets]
    return np.stack(rows, -2).astype(float)


def from_rows(rows, params=None):
    rows = np.asarray(rows)
    a, b = ({name: rows[..., seat, i] for i, name in enumerate(COLUMNS)} for seat in (0, 1))
    return rk.place(rk.Rocket(**a), rk.Rocket(**b), params)


def stage(a, b=FAR_AWAY, params=None):
    return rk.place(rk.Rocket(**a), rk.Rocket(**b), params)


def row_of(fields):
    return jax.ShapeDtypeStruct((fields,), np.float32)


def wrapped(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def difference(rows, other):
    """Absolute, with theta modulo 2 pi."""
    gap = np.asarray(rows) - np.asarray(other)
    gap[..., THETA] = wrapped(gap[..., THETA])
    return np.abs(gap)


def mirrored(state):
    """The mirror image, with the seats and the boosters swapped."""

    def flip(rocket):
        return rocket.replace(
            **{name: -getattr(rocket, name) for name in ("x", "vx", "theta", "omega")},
            action=swap_bits(rocket.action),
            feet_under=swap_bits(rocket.feet_under),
        )

    rockets = tuple(flip(rocket) for rocket in reversed(state.rockets))
    return state.replace(rockets=rockets, outcome=swap_bits(state.outcome))


def swap_bits(mask):
    return jnp.array([0, 2, 1, 3])[mask]


def coast(state, ticks, params=None, action=0):
    """The rows after each of `ticks` ticks of one action."""
    actions = np.full((*state.tick.shape, 2), action)
    rows = []
    for _ in range(ticks):
        state = rk.step(state, actions, params)
        rows.append(to_rows(state))
    return np.array(rows), state


@jax.jit
def replay(state, actions, params=None):
    """The states after each of actions[0], actions[1], ..."""
    return jax.lax.scan(lambda s, a: (rk.step(s, a, params),) * 2, state, actions)[1]


@functools.cache
def reference(name):
    with np.load(DATA / "reference" / f"{name}.npz") as file:
        return dict(file)


def reference_params():
    """The parameters of each reference tick."""
    data = reference("ticks")
    values = data["param_sets"][data["param_set"]]
    return rk.Params(**{str(name): values[:, i] for i, name in enumerate(data["param_names"])})


def absurd_params(rng, matches):
    """Each by itself: at a limit, anywhere between on a log scale, or near its default."""
    values = {}
    for name, spec in rk.Params.specs.items():
        anywhere = np.exp(rng.uniform(np.log(max(spec.low, 1e-4)), np.log(spec.high), matches))
        ordinary = spec.default * rng.uniform(0.7, 1.3, matches)
        kind = rng.integers(3, size=matches)
        wild = np.choose(kind, [spec.low, spec.high, anywhere])
        # Some matches have one absurd parameter, and some have nothing else.
        is_wild = rng.random(matches) < np.linspace(0.02, 1, matches)
        values[name] = np.clip(np.where(is_wild, wild, ordinary), spec.low, spec.high)
    return rk.Params.as_stored(**values)  # as a replay may hold them, with starts outside the arena


def centreline(rows):
    """The engine and nose ends of default rockets, each [..., 2]."""
    up = np.stack([-np.sin(rows[..., THETA]), np.cos(rows[..., THETA])], -1)
    return rows[..., :2] - 0.42 * up, rows[..., :2] + 0.98 * up


def segment_distance(a0, a1, b0, b1):
    """0 where they cross, and else the least distance from an end to the other segment."""

    def to_segment(point, start, end):
        along = end - start
        t = np.clip(((point - start) * along).sum(-1) / (along * along).sum(-1), 0, 1)
        return np.linalg.norm(start + t[..., None] * along - point, axis=-1)

    def side(point, start, end):
        u, v = end - start, point - start
        return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]

    cases = [(a0, b0, b1), (a1, b0, b1), (b0, a0, a1), (b1, a0, a1)]
    sides = [side(*case) for case in cases]
    cross = (sides[0] * sides[1] < 0) & (sides[2] * sides[3] < 0)
    return np.where(cross, 0, np.minimum.reduce([to_segment(*case) for case in cases]))


def clearances(before, after, moments=48):
    """The least hull-to-hull and hull-to-pad distances on the way between two ticks' rows."""
    move = after - before
    move[..., THETA] = wrapped(move[..., THETA])
    hulls, pads = np.inf, np.inf
    for share in np.linspace(0, 1, moments + 1):
        engine, nose = centreline(before + share * move)
        a, b = (engine[:, 0], nose[:, 0]), (engine[:, 1], nose[:, 1])
        hulls = np.minimum(hulls, segment_distance(*a, *b))
        side = np.where(engine[..., :1] < 0, [-1, 1], [1, 1])
        pad = side * [7.6, 7.2], side * [12.4, 7.2]
        pads = np.minimum(pads, segment_distance(engine, nose, *pad).min(-1))
    return hulls, pads


def read_policy(path):
    with safetensors.safe_open(path, framework="numpy") as file:
        header = json.loads(file.metadata()["rktbtl_policy"])
    return header, safetensors.numpy.load_file(path)


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def run_examples(page):
    names = {"__name__": __name__}
    exec("\n".join(blocks(page, "python")), names)
    return names


def command(main, monkeypatch, *arguments):
    """The exit status, which is the message if there is one."""
    monkeypatch.setattr(sys, "argv", ["command", *map(str, arguments)])
    with pytest.raises(SystemExit) as stopped:
        main()
    return stopped.value.code or 0


def on_call(monkeypatch, owner, name, number, act):
    """Call `act` just before that call of a function."""
    original, calls = getattr(owner, name), iter(range(1, 1000))

    def wrapped(*arguments, **options):
        if next(calls) == number:
            act()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, wrapped)


class PowerCut(BaseException):
    pass


def cut_the_power():
    raise PowerCut


def launch(arguments, devices=None, **variables):
    variables |= {"JAX_PLATFORMS": "cpu"} | ({"JAX_NUM_CPU_DEVICES": devices} if devices else {})
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(*processes, status=0):
    """What each process printed, as (out, err)."""
    try:
        printed = [process.communicate(timeout=240) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [status] * len(processes), printed
    return [(out, without_progress(errors)) for out, errors in printed]


def without_progress(errors):
    """Less the lines that a command prints if it happens to compile for long."""
    return re.sub(r"(?m)^\w+ing the [a-z ]+\.\.\. \d+ s\n", "", errors)
