"""A replay keeps the match that was played, and verifying tells it from one that was not."""

import contextlib
import dataclasses
import gzip
import json

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.replays import verifying
from rktbtl_jax.replays.replay_file import to_bytes
from tests.helpers import DATA, absurd_params, command, difference, replay, stage, to_rows

SAMPLE = DATA / "formats" / "replay-v1.replay"


@pytest.fixture(scope="module")
def batch():
    params = rk.Params(gravity=np.linspace(7, 11, 8))
    return rk.rollout("champion", "random", 8, 0, params, trajectories=True)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("replays") / "match.replay"


def document():
    return json.loads(gzip.decompress(SAMPLE.read_bytes()))


def written(file, content):
    file.write_bytes(gzip.compress(json.dumps(content).encode(), 1))
    return file


def through_a_file(match, file):
    file.write_bytes(to_bytes(match))
    return rk.Replay.load(file)


def test_any_match_of_a_batch_comes_back_with_its_own_physics(batch, file):
    for index in range(8):
        rk.Replay.from_rollout(batch, index, ["Zoë", "b\x1b[2J"]).save(file)
        match = rk.Replay.load(file)
        assert (match.ticks, match.outcome) == (batch.ticks[index], batch.outcome[index])
        assert match.params.gravity == batch.params.gravity[index]
        assert match.names == ("Zoë", "b?[2J")
        gaps = difference(
            to_rows(match.states), to_rows(batch.trajectories)[index, : match.ticks + 1]
        )
        assert gaps.max() <= 1 / 2048 + 1e-6
        assert not gaps[::15].any()
        assert match.verify() is None
        assert file.read_bytes() == to_bytes(match)
        assert file.stat().st_size < 2000 + 12 * match.ticks


def test_the_sample_of_format_1(monkeypatch, capsys):
    assert command(cli.main, monkeypatch, "verify", SAMPLE) == 0
    story, physics, result = capsys.readouterr().out.splitlines()
    assert story == "veteran against lander (thrust=30), 8.1 s: veteran wins, lander was rammed"
    assert physics == "Physics: thrust=30"
    assert result.startswith("Confirmed")
    assert rk.Replay.load(SAMPLE).states.rockets[0].x[101] == pytest.approx(-5.9649, abs=6e-4)


def test_every_changed_action_of_a_living_rocket_is_caught_in_its_span():
    honest, rng = rk.Replay.load(SAMPLE), np.random.default_rng(0)
    for seat, tick, flipped in rng.integers([0, 1, 1], [2, honest.ticks + 1, 4], (30, 3)):
        rocket = honest.states.rockets[seat]
        forged = dataclasses.replace(honest, states=jax.tree.map(np.copy, honest.states))
        forged.states.rockets[seat].action[tick] ^= flipped
        found = forged.verify()
        if rocket.alive[tick - 1]:
            assert (found.tick, found.span[0]) == (tick, (tick - 1) // 15 * 15)
        else:
            assert found is None


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        (("rockets", 0, "track", "action", 20), lambda a: a ^ 1, "from tick 15 to 30 differs"),
        (("rockets", 1, "exact", "y", 3), lambda y: y + 0.02, "at tick 45, seat 1's y is"),
        (("rockets", 1, "track", "x", 50), lambda x: x + 8, "at tick 50, seat 1's x is"),
        (("rockets", 1, "track", "death", 7), lambda _: 6, "death is 6, and the rules give 0"),
        (("physics", 0, "values", "gravity"), lambda g: g + 0.1, "from tick 0 to 15"),
        (("outcome",), lambda _: 2, "the outcome is 2, and the rules give 1"),
    ],
)
def test_the_command_names_what_was_forged(file, monkeypatch, capsys, path, change, message):
    table = content = document()
    for step in path[:-1]:
        table = table[step]
    table[path[-1]] = change(table[path[-1]])
    assert command(cli.main, monkeypatch, "verify", written(file, content)) == 1
    assert message in capsys.readouterr().out


def test_a_hit_that_rounding_decides_is_accepted_either_way_but_no_other(monkeypatch):
    def ram(speed):
        start = stage({"x": -1.3, "y": 15, "vx": speed, "theta": -np.pi / 2}, {"x": 0.4, "y": 15})
        states = replay(start, np.zeros((14, 2), int))
        return jax.tree.map(np.append, start, states)

    low, high = np.float32([2, 4])
    while np.nextafter(low, high) < high:
        middle = (low + high) / 2
        low, high = (middle, high) if ram(middle).rockets[1].alive[-1] else (low, middle)

    def with_the_fate_of(speed, other):
        states = ram(speed)
        states.rockets[1].death[:] = ram(other).rockets[1].death
        states.rockets[1].fuel[:] = ram(other).rockets[1].fuel
        return rk.Replay.of(states).verify()

    assert ram(high).rockets[1].death[-1] == rk.Death.RAM
    assert with_the_fate_of(low, high) is None
    assert with_the_fate_of(high, low) is None
    assert with_the_fate_of(low - np.float32(0.001), high).field == "seat 1's death"
    monkeypatch.setattr(verifying, "_NUDGE", 0.0)
    assert with_the_fate_of(low, high) or with_the_fate_of(high, low)


def test_a_replay_of_other_rules_plays_as_it_was_but_is_not_verified(file):
    other = document() | {"rules": "duel-v0"}
    other["physics"][0]["values"]["gravity"] = 50
    match = rk.Replay.load(written(file, other))
    assert (to_rows(match.states) == to_rows(rk.Replay.load(SAMPLE).states)).all()
    with pytest.raises(rk.InputError, match=r"'duel-v0'.*watched, but not verified"):
        match.verify()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "empty"),
        (lambda: SAMPLE.read_bytes()[:900], "cut off"),
        (lambda: SAMPLE.read_bytes()[:-1], "cut off"),
        (lambda: SAMPLE.read_bytes().replace(b"\n", b"\r\n"), "altered"),
        (lambda: b"GIF89a", "no replay"),
        (lambda: gzip.compress(b"[" * 100_000), "no replay"),
        (lambda: gzip.compress(bytes(1 << 20)) * 5000, "limit is 64 MiB, unpacked"),
        (lambda: bytes(65 << 20), "limit is 64 MiB"),
        (lambda: document() | {"version": 6}, "version 6.*newer release"),
        (lambda: document() | {"ticks": 10**12}, "from 0 to 216,000"),
        (lambda: document() | {"physics": [{"at": 0, "values": {"mass": 0}}]}, "mass must be"),
    ],
)
def test_a_bad_file_gets_its_cause(file, monkeypatch, content, message):
    made = content()
    written(file, made) if isinstance(made, dict) else file.write_bytes(made)
    with pytest.raises(rk.InputError, match=message) as refusal:
        rk.Replay.load(file)
    assert str(file) in str(refusal.value)
    assert command(cli.main, monkeypatch, "verify", file) == f"error: {refusal.value}"


@given(st.integers(10, SAMPLE.stat().st_size - 1), st.integers(1, 255))
def test_no_damaged_byte_gives_another_match(file, place, flipped):
    content = bytearray(SAMPLE.read_bytes())
    content[place] ^= flipped
    file.write_bytes(content)
    with contextlib.suppress(rk.InputError):  # the bits that pad the last byte mean nothing
        assert to_bytes(rk.Replay.load(file)) == to_bytes(rk.Replay.load(SAMPLE))


@given(st.data(), st.sampled_from([None, True, -1, 10**400, 1e300, np.nan, "x", [], [[1]], {}]))
def test_any_odd_entry_is_refused_or_harmless(file, data, odd):
    table = content = document()
    while True:
        key = data.draw(st.sampled_from(list(table if type(table) is dict else range(len(table)))))
        if type(table[key]) not in {dict, list} or data.draw(st.integers(0, 4)) == 0:
            break
        table = table[key]
    table[key] = odd
    with contextlib.suppress(rk.InputError):
        match = rk.Replay.load(written(file, content))
        assert np.isfinite(to_rows(match.states)).all()
        assert repr(match)


def test_what_is_not_one_whole_match_is_refused(batch):
    first = jax.tree.map(lambda leaf: np.asarray(leaf)[0], batch.trajectories)
    for attempt, message in [
        (lambda: rk.Replay.of(batch.trajectories), "one match's states"),
        (lambda: rk.Replay.of(jax.tree.map(lambda leaf: leaf[::2], first)), "every tick"),
        (lambda: rk.Replay.of(first, rk.Params(), "ab"), "two strings"),
        (lambda: rk.Replay.from_rollout(batch, 8), "from 0 to 7"),
        (
            lambda: rk.Replay.from_rollout(dataclasses.replace(batch, trajectories=None)),
            "trajectories=True",
        ),
    ]:
        with pytest.raises(rk.InputError, match=message):
            attempt()


@pytest.mark.slow
@pytest.mark.parametrize(
    "pilots",
    [
        ("champion", "veteran"),
        ("hunter", "camper"),
        ("lander", "lander"),
        ("rookie", "idle"),
        ("ambusher", "random"),
    ],
)
@pytest.mark.long
def test_none_of_2_500_honest_replays_is_rejected(file, pilots):
    results = jax.device_get(rk.rollout(*pilots, 500, trajectories=True))
    for index in range(500):
        assert through_a_file(rk.Replay.from_rollout(results, index), file).verify() is None, index


@pytest.mark.slow
def test_a_match_in_absurd_physics_can_be_kept_and_drawn(file):
    params = absurd_params(np.random.default_rng(0), 300)
    results = rk.rollout("random", "random", 300, 0, params, trajectories=True, max_ticks=200)
    for index in range(300):
        match = through_a_file(rk.Replay.from_rollout(results, index), file)
        assert match.ticks == results.ticks[index]
        assert match.frame(match.ticks // 2, 200).std() > 5
        assert match.html()
