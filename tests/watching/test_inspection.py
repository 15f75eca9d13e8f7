"""What the pages say of a match: its result, events and gauges, and a policy's readings."""

import gzip
import json
import re

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.games.soccer import Soccer
from rktbtl_jax.playing.banner import Situation, banner
from rktbtl_jax.playing.live_match import LiveMatch, Opponent
from rktbtl_jax.watching.animation import frames_of
from rktbtl_jax.watching.inspector import inspection
from tests.helpers import DATA, ROOT

FORMATS = DATA / "formats"
SAMPLE = FORMATS / "replay-readings-v1.replay"  # veteran against lander
WRECK = rk.Rocket(x=0, y=0.3, death=rk.Death.RAM)


def ended(own, other, names=("a", "b")):
    state = rk.place(own, other).replace(
        tick=np.int32(3600), outcome=np.int32(rk.Outcome.NO_WINNER)
    )
    return rk.Replay.of(
        jax.tree.map(lambda leaf: np.asarray(leaf)[None], state), rk.Params(), names
    )


@pytest.mark.parametrize(
    ("own", "other", "story"),
    [
        (rk.Rocket(x=-10, y=8.4), WRECK, "time is up, a stood on the wrong pad, b was rammed"),
        (
            rk.Rocket(x=10, y=8.4, stable_ticks=9),
            WRECK,
            "time is up, a landed too late, b was rammed",
        ),
        (rk.Rocket(x=-10, y=15, fuel=0), WRECK, "time is up, a ran out of fuel, b was rammed"),
        (
            rk.Rocket(x=10, y=8.4, stable_ticks=99),
            rk.Rocket(y=9),
            "time is up, a landed without a kill",
        ),
    ],
)
def test_a_match_without_a_winner_says_why(own, other, story):
    assert repr(ended(own, other)) == f"a against b, 0.0 s: nobody wins, {story}"


def test_teams_of_one_name_get_their_colours():
    assert inspection(ended(WRECK, WRECK, ("lander", "lander")))["result"] == {
        "verdict": "nobody wins",
        "colour": None,
        "reasons": ["lander (blue) was rammed", "lander (red) was rammed"],
        "task": "",
    }


def test_a_person_who_is_out_is_told_so():
    opponent = Opponent("", ("player", "idle"), rk.load_pilot("idle"))
    match = jax.device_get((rk.place(WRECK, rk.Rocket(y=9)), rk.Params()))
    told = banner("flying", Situation(*match, opponent, opponent.names, seconds=0))
    assert (told.title, told.is_out) == ("You are out", True)
    assert told.reason.startswith("player was rammed")


def test_events_lie_where_the_states_change():
    match = rk.Replay.load(SAMPLE)
    own, other = match.states.rockets
    events = [(each["at"], each["text"]) for each in inspection(match)["events"]]
    landing = int(np.argmax(own.stable_ticks == 10))
    assert events == [(other.alive.sum(), "lander was rammed"), (landing, "veteran landed")]

    match = rk.Replay.load(FORMATS / "replay-v4-soccer.replay")
    (goal,) = inspection(match)["events"]
    assert re.fullmatch(r"striker scored.*: 1 to 0", goal["text"])
    assert match.states.goals[0][goal["at"] : goal["at"] + 2].tolist() == [0, 1]
    assert match.states.ball.x[goal["at"]] > match.params.goal_x / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seat", "gap", "keys", "credit"),
    [(1, 8.5, 4, "with ship 2"), (0, 30, 8, "with ship 1"), (3, 30, 8, "other team's ship 2")],
)
def test_a_goal_is_credited_to_the_ship_that_rammed_or_shot_it(seat, gap, keys, credit):
    params = Soccer(team_size=2)
    state = rk.reset(jax.random.key(0), params)
    ships = list(state.ships)
    ships[seat] = ships[seat].replace(x=90.0 - gap, y=0.0, vx=0.0, vy=0.0, heading=0.0)
    state = state.replace(ships=tuple(ships), ball=state.ball.replace(x=90.0, y=0.0))
    states = [jax.tree.map(np.asarray, state)]
    while not states[-1].goals[0] and len(states) < 200:
        states.append(rk.step(states[-1], keys * np.eye(4, dtype=int)[seat], params))
    match = rk.Replay.of(jax.tree.map(lambda *each: np.stack(each), *states), params)
    assert inspection(match)["events"][0]["text"].endswith(f"{credit}: 1 to 0")


@pytest.mark.slow
def test_a_missile_that_falls_back_is_its_owners_and_an_empty_shield_is_told():
    params = rk.Params(arena={"missiles": {"damage": 2.0, "speed": 5.0, "energy": 0}})
    pads = (rk.Rocket(x=side * 10, y=8.6) for side in (-1, 1))
    states, asked = [rk.place(*pads, params=params)], int(rk.Action.FIRE | rk.Action.SHIELD)
    while states[-1].rockets[0].alive and len(states) < 400:
        states.append(rk.step(states[-1], np.array([asked, 0]), params))
    match = rk.Replay.of(jax.tree.map(lambda *each: np.stack(each), *states), params, ["a", "b"])
    shown = inspection(match)
    told = {each["text"] for each in shown["events"]}
    assert {"a was caught by its own missile", "a was hit by a missile"} <= told
    # The gun reloads for most ticks, and the shield never rises.
    assert set(shown["seats"][0]["actions"]) == {"fire + shield"}
    advice = jax.device_get(params).look.advice(jax.device_get(states[0]))
    assert advice == "Aim your nose above the other one, and fire. Your shield is empty."


def test_a_frame_has_the_flames_of_the_action_that_the_inspector_reads_there():
    match = rk.Replay.load(SAMPLE)
    seats, frames = inspection(match)["seats"], frames_of(match)
    for at in range(match.ticks):
        pressed = " ".join(seat["actions"][at] for seat in seats if seat["acts"][at])
        flames = sum(mark.shape == "flame" for mark in frames[at].marks)
        assert flames == pressed.count("left") + pressed.count("right")


def test_a_crafts_action_is_named_by_what_it_does():
    params = rk.Params(craft="wasp")
    state = LiveMatch(Opponent("", ("a", "b"), is_solo=True), 0, 0, params, {}).now
    states = jax.tree.map(lambda leaf: np.stack([leaf] * 5), state)
    # The wasp's thrusters are v v > < ^ ^.
    own = states.rockets[0].with_unchecked(action=np.array([0, 0b110000, 0b010010, 0, 0b001101]))
    names = params.look.action_names(states.replace(rockets=(own, states.rockets[1])), 0)
    assert names == ["forward", "turn right", "nothing", "thrusters 0, 2, 3"]


def test_a_jar_is_an_event_and_the_rounding_of_a_file_is_none():
    match = rk.Replay.load(FORMATS / "replay-v2.replay")
    own, other = match.states.rockets
    fuel = 50 + 0.0005 * (np.arange(match.ticks + 1) % 2) + 30 * (np.arange(match.ticks + 1) >= 7)
    states = match.states.replace(rockets=(own.with_unchecked(fuel=fuel), other))
    events = match.params.look.events(states)
    assert [(e.at, e.team) for e in events if e.phrase == "took a fuel jar" and not e.team] == [
        (7, 0)
    ]


def test_lost_modules_show_in_the_gauges_the_figures_and_the_keys():
    params = rk.Params(craft="wasp")
    match = LiveMatch(Opponent("", ("a", "b"), is_solo=True), 0, 0, params, {})
    whole, craft = match.state, match.state.craft[0]
    lost = int(craft.parts.tanks) | 0b110000  # and both thrusters that push up
    match.state = rk.knock_out(whole, 0, lost, params)
    gauges = jax.device_get(params).gauges(jax.device_get(match.state), 0)
    assert gauges["fuel"] == pytest.approx(1 / 1.6)
    assert gauges["hull"] == pytest.approx(1 - 3 / len(rk.load_design("wasp").grid))
    assert [params.look.figures(s)["thrust to weight"] for s in (whole, match.state)] == [
        "1.88",
        "0",
    ]
    assert match.working_keys(params) == [0b111111 & ~rk.Intent.FORWARD.value]


def test_readings_are_the_policys_own_in_real_buttons_and_survive_a_file(tmp_path):
    stored, policy = rk.Replay.load(SAMPLE), rk.load_pilot("veteran")
    match = stored.flown_by([None, policy])
    (reading,), due = match.readings, jax.tree.map(lambda leaf: leaf[:-1:4], match.states)
    found = policy.evaluate(policy.observe(due)[:, 1])
    assert (reading.seat, reading.names) == (1, ["nothing", "right", "left", "left + right"])
    np.testing.assert_allclose(reading.shares, found.probabilities, atol=0.001)
    np.testing.assert_allclose(reading.value, found.value, atol=0.001)
    match.save(tmp_path / "a.replay")
    assert rk.Replay.load(tmp_path / "a.replay").readings == [reading]

    # What it did in the stored match is what it was likely to do.
    (reading,), chosen = stored.readings, stored.states.rockets[0].action[1::4]
    assert np.take_along_axis(np.array(reading.shares), chosen[:, None], 1).mean() > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["recurrent", "throttle"])
def test_readings_follow_a_memory_and_a_throttle(name):
    policy = rk.load_pilot(ROOT / "benchmarks" / "policies" / f"{name}.safetensors")
    match = rk.Replay.load(SAMPLE) if name == "recurrent" else rk.watch(policy, "idle")
    states = jax.tree.map(lambda leaf: np.concatenate([leaf] * 3), match.states)
    states = states.replace(tick=np.arange(len(states.tick)), outcome=0 * states.outcome)
    (reading,) = rk.Replay.of(states, policy.params).flown_by([policy, None]).readings
    seen, memory = policy.observe(states, policy.params)[: -1 : policy.period, 0], None
    assert len(reading.value) == len(seen) > 128
    for observation, value, shares in zip(seen, reading.value, reading.shares, strict=True):
        memory = (found := policy.evaluate(observation, memory)).memory
        wanted = np.clip(found.mean, 0, 1) if reading.is_throttle else found.probabilities
        np.testing.assert_allclose([value, *shares], [found.value, *wanted], atol=0.002)


@pytest.mark.parametrize(
    "change",
    [
        {"seat": 2},
        {"period": 0},
        {"value": []},
        {"names": [1]},
        {"names": ["a"]},
        {"shares": [[1.0], []]},
        {"choices": "x"},
    ],
)
def test_altered_readings_are_refused(tmp_path, change):
    document = json.loads(gzip.decompress(SAMPLE.read_bytes()))
    document["policy readings"]["seats"][0] |= change
    (tmp_path / "a.replay").write_bytes(gzip.compress(json.dumps(document).encode()))
    with pytest.raises(rk.InputError, match=r"readings do not fit|no valid 'choices'"):
        rk.Replay.load(tmp_path / "a.replay")
