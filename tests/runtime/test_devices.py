"""Several devices and hosts give what one device gives. Each needs a process of its own."""

import math
import re
import shutil
import socket

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.runtime.process import join_other_hosts
from tests.helpers import ROOT, finish, launch
from tests.ppo_runs import resolve_settings, resumed_settings
from tests.sprint import TINY_FLAGS
from training.config.resolving import to_toml
from training.running.run import Run


def on_two_hosts(arguments_for, devices=1):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    cluster = {"JAX_COORDINATOR_ADDRESS": address, "JAX_NUM_PROCESSES": 2}
    return [launch(arguments_for(host), devices, JAX_PROCESS_ID=host, **cluster) for host in (0, 1)]


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory):
    out = tmp_path_factory.mktemp("one") / "round.npz"
    finish(launch(["-m", "tests.runtime.one_round", out], 1))
    return dict(np.load(out))


def check_against(expected, path):
    found = np.load(path)
    assert found["devices"].tolist() == [4, 4]
    results = [name for name in expected if name.startswith("result")]
    assert len(results) > 60
    for name in results:
        scale = np.abs(np.nan_to_num(expected[name].astype(float), posinf=0)).max(initial=0)
        np.testing.assert_allclose(
            found[name], expected[name].astype(float), 0, 1e-4 * scale + 1e-7, err_msg=name
        )

    assert found["in_the_rollout"].size == 0
    shapes, kinds = found["in_ppo"].T
    assert set(kinds) == {"all-reduce"}
    # One exchange holds the gradient, five metrics and a count. The others are means and results.
    sizes = sorted(
        math.prod(map(int, n.split(","))) for s in shapes for n in re.findall(r"\[([\d,]+)]", s)
    )
    weights = sum(expected[name].size for name in results if ".weights" in name)
    assert sizes[-1] == weights + 6
    of_plain_ppo, of_filtering = 24, 2  # the mean priority is a sum and a count
    assert sum(sizes[:-1]) <= of_plain_ppo + of_filtering


@pytest.mark.slow
def test_four_devices_agree_with_one(on_one_device, tmp_path):
    finish(launch(["-m", "tests.runtime.one_round", tmp_path / "round.npz"], 4))
    check_against(on_one_device, tmp_path / "round.npz")


@pytest.mark.slow
def test_two_hosts_agree_with_one_device(on_one_device, tmp_path):
    finish(
        *on_two_hosts(lambda host: ["-m", "tests.runtime.one_round", tmp_path / f"{host}.npz"], 2)
    )
    for host in (0, 1):
        check_against(on_one_device, tmp_path / f"{host}.npz")


@pytest.mark.slow
def test_of_two_hosts_only_the_first_writes_and_prints(tmp_path):
    def training(host):
        return ["-m", "training.ppo", *TINY_FLAGS, "--out", tmp_path / str(host)]

    (first, _), (second, _) = finish(*on_two_hosts(training))
    assert "on 2 of 2 devices" in first
    assert "steps" not in second
    assert "Done" not in second
    assert [path.name for path in tmp_path.iterdir()] == ["0"]
    assert rk.load_pilot(tmp_path / "0").period == 4

    (_, first), (_, second) = finish(*on_two_hosts(training), status=1)
    assert "already in use" in first
    assert "the first host has stopped" in second

    def resuming(folder_for):
        return on_two_hosts(lambda h: ["-m", "training.ppo", "--resume", "--out", folder_for(h)])

    policy = (tmp_path / "0" / "policy.safetensors").read_bytes()
    shutil.rmtree(tmp_path / "0" / "checkpoints" / "32")
    assert "Resuming after 15,360" in finish(*resuming(lambda _: tmp_path / "0"))[0][0]
    assert (tmp_path / "0" / "policy.safetensors").read_bytes() == policy
    (_, first), _ = finish(*resuming(lambda host: tmp_path / str(host)), status=1)
    assert "every host must see the same" in first

    duel = ["-m", "rktbtl_jax", "duel", "runner", "idle", "--matches", 22, TINY_FLAGS[1]]
    printed = "".join(out for out, _ in finish(*on_two_hosts(lambda _: duel)))
    assert printed.count("22 matches of sprint-v1: wins 100.0%") == 1


@pytest.mark.slow
def test_rollouts_use_every_device_whatever_they_are_given():
    script = """
import jax, numpy as np, rktbtl_jax as rk
params = jax.device_put(rk.Params(time_limit=np.arange(1, 8) / 60), jax.devices()[2])
play = lambda **options: rk.rollout("idle", None, 7, 0, params, **options)
for results in (play(), play(trajectories=True), jax.jit(play)()):
    assert results.ticks.tolist() == [1, 2, 3, 4, 5, 6, 7]
assert len(rk.rollout("idle", None, 9).ticks.sharding.device_set) == 3
"""
    finish(launch(["-c", script], 3))


@pytest.mark.slow
def test_results_are_held_once_however_the_matches_divide():
    script = """
import jax, rktbtl_jax as rk
for matches in (8, 11):
    results = rk.rollout("idle", None, matches, trajectories=True, max_ticks=5)
    assert results.trajectories.tick.shape == (matches, 6)
    for leaf in jax.tree.leaves(results):
        assert sum(shard.data.nbytes for shard in leaf.addressable_shards) == leaf.nbytes
"""
    finish(launch(["-c", script], 4))


@pytest.mark.slow
def test_no_device_waits_in_an_exchange_for_one_that_plays_on():
    script = """
import re, jax, numpy as np, rktbtl_jax as rk
from rktbtl_jax.judging.payoff import _wins_by_device
from rktbtl_jax.sim.rollouts import Plan
from rktbtl_jax.runtime.devices import mesh_of
for matches in (2, 3):
    params = rk.Params(gravity=0, time_limit=np.r_[np.full(matches - 1, 0.1), 2e4])
    results = rk.rollout("idle", None, matches, 0, params)
    assert all(leaf.is_ready() for leaf in jax.tree.leaves(results))
    assert results.score().no_winner == 1
stack, plan = rk.stack_pilots(["rookie"]), Plan(rk.reset, 3, mesh_of(jax.devices()))
program = _wins_by_device.lower([stack], jax.random.key(0), rk.Params(), plan).compile().as_text()
assert not re.search(" (all|collective)-", program)
"""
    limits = [
        f"--xla_cpu_collective_call_{name}_timeout_seconds=1"
        for name in ("warn_stuck", "terminate")
    ]
    finish(launch(["-c", script], 2, XLA_FLAGS=" ".join(limits)))


@pytest.mark.slow
def test_a_numpy_policy_is_called_by_one_device_at_a_time():
    script = """
import time, numpy as np, rktbtl_jax as rk
held, mixed_up = {}, []
def predict(observations):
    held["rows"] = observations
    time.sleep(0.005)
    mixed_up.append(held["rows"] is not observations)
    return np.zeros(len(observations), int)
rk.rollout(rk.wrap_numpy_policy(predict), rk.wrap_numpy_policy(predict), 16, max_ticks=80).score()
assert len(mixed_up) > 100 and not any(mixed_up)
"""
    finish(launch(["-c", script], 4))


@pytest.mark.slow
def test_running_out_of_memory_takes_one_line():
    limited = """
import resource, rktbtl_jax.cli
resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
rktbtl_jax.cli.main()
"""
    ((_, error),) = finish(launch(["-c", limited, "solo", "idle", "--matches", 2**26], 1), status=1)
    assert error.splitlines()[-1] == "error: out of memory; ask for fewer matches"
    assert "Traceback" not in error


@pytest.mark.slow
def test_users_can_shard_the_step_in_each_of_the_ways_that_jax_has():
    script = """
import re, jax, numpy as np, rktbtl_jax as rk
states = jax.vmap(rk.reset)(jax.random.split(jax.random.key(0), 256))
mapped = lambda *given: jax.vmap(rk.observe)(jax.vmap(rk.step)(*given))
direct = lambda *given: rk.observe(rk.step(*given))
by_hand = jax.shard_map(mapped, in_specs=jax.P("x"), out_specs=jax.P("x"))
actions = np.arange(512).reshape(256, 2) % 3
expected = direct(states, actions)
kinds = jax.sharding.AxisType
whole = jax.shard_map(direct, in_specs=jax.P("x"), out_specs=jax.P("x"))
for kind, tick in [(kinds.Auto, mapped), (kinds.Explicit, mapped), (kinds.Explicit, direct),
                   (kinds.Explicit, by_hand), (kinds.Auto, direct), (kinds.Explicit, whole)]:
    with jax.set_mesh(jax.make_mesh((2,), ("x",), (kind,))):
        given = jax.device_put((states, actions), jax.P("x"))
        compiled = jax.jit(tick).lower(*given).compile()
        np.testing.assert_allclose(compiled(*given), expected, atol=1e-6)
    assert not re.search(" (all|collective)-", compiled.as_text())
"""
    finish(launch(["-c", script], 2))


@pytest.mark.slow
def test_a_repeated_command_finds_its_program_in_the_cache(tmp_path):
    solo = ["-m", "rktbtl_jax", "solo", "idle"]
    options = {"XDG_CACHE_HOME": tmp_path, "JAX_LOG_COMPILES": 1}
    first, again = (finish(launch(solo, **options))[0] for _ in range(2))
    hit = "compilation cache hit for 'jit_play_padded'"
    assert hit not in first[1]
    assert hit in again[1]
    assert first[0] == again[0]

    # As a full disk leaves them.
    for path in tmp_path.glob("rktbtl-jax/*"):
        path.write_bytes(path.read_bytes()[:1000])
    healing, healed = (finish(launch(solo, **options))[0] for _ in range(2))
    assert (hit in healing[1], hit in healed[1]) == (False, True)
    assert "Warning" not in healing[1] + healed[1]
    assert healing[0] == healed[0] == first[0]


def test_speed_up_is_asked_for_and_keeps_the_users_choices(tmp_path):
    script = """
import os, jax, rktbtl_jax as rk
assert jax.config.jax_compilation_cache_dir == "mine"
rk.speed_up()
print(jax.device_count(), jax.config.jax_compilation_cache_dir, os.environ["XLA_FLAGS"])
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
"""
    flags = "--xla_backend_extra_options=xla_cpu_disable_slp_vectorizer"
    process = launch(["-c", script], 3, XLA_FLAGS=flags, JAX_COMPILATION_CACHE_DIR="mine")
    assert finish(process)[0][0].split() == ["3", "mine", flags]


def test_a_cache_that_cannot_be_made_is_left_off():
    script = """
import jax, rktbtl_jax as rk
rk.speed_up()
print(jax.config.jax_compilation_cache_dir)
"""
    assert finish(launch(["-c", script], XDG_CACHE_HOME=ROOT / "LICENSE"))[0][0].strip() == "None"


def test_speed_up_refuses_to_come_too_late():
    jax.devices()
    with pytest.raises(rk.InputError, match="before JAX computes anything"):
        rk.speed_up()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"JAX_COORDINATOR_ADDRESS": "localhost"}, "must be HOST:PORT or auto"),
        ({"JAX_COORDINATOR_ADDRESS": "localhost:1", "JAX_PROCESS_ID": "one"}, "JAX_PROCESS_ID"),
    ],
)
def test_a_wrong_cluster_is_named(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(rk.InputError, match=message):
        join_other_hosts()


@pytest.mark.parametrize(
    ("given", "groups"),
    [
        ({"preset": "laptop"}, 128),
        ({"preset": "accelerator"}, 2048),
        ({"preset": "laptop", "matches": 1000}, 125),
    ],
)
def test_every_group_has_the_same_mix_of_opponents(given, groups):
    run = Run(resolve_settings(None, given))
    assert run.algorithm.groups(run.league) == groups
    whole, part = (each.worlds[0].lineup for each in (run.league, run.league.part(groups, "any")))
    assert [size * groups for size in part.block_sizes] == whole.block_sizes


@pytest.mark.parametrize("devices", [2, 3, 6, 7])
@pytest.mark.parametrize(
    "given",
    [
        {"matches": 1001},
        {"matches": 997, "opponents": ["idle"] * 5, "opponent_share": 0.01, "minibatches": 7},
        {"matches": 500, "memory": 8, "opponent_share": 0.3},
        {"matches": 499, "exploit": "idle"},
    ],
    ids=str,
)
def test_any_number_of_matches_is_rounded_so_that_all_devices_share_it(given, devices):
    exact, run = (Run(resolve_settings(None, given | {"round_to": n})) for n in (1, devices))
    assert run.algorithm.groups(run.league) % devices == 0
    exact, run = exact.league.worlds[0], run.league.worlds[0]
    assert exact.lineup.matches == given["matches"]
    for asked, played in zip(exact.lineup.block_sizes, run.lineup.block_sizes, strict=True):
        assert bool(asked) == bool(played)
        assert abs(asked - played) <= devices * (1 + exact.lineup.rivals)


def test_a_run_from_before_matches_were_rounded_resumes_with_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "device_count", lambda: 3)
    text = to_toml(resolve_settings(None, {"matches": 1001}))
    (path := tmp_path / "settings.toml").write_text(text.replace("round_to = 3\n", ""))
    assert resumed_settings(path, None, {}).round_to == 1
    assert resolve_settings(path, {}).round_to == 3


@pytest.mark.slow
def test_uneven_matches_use_every_device_and_resume_on_fewer(tmp_path):
    training = ["-m", "training.ppo", "--out", tmp_path]
    ((said, _),) = finish(launch([*training, *TINY_FLAGS, "--matches=199"], 3))
    assert "on 3 of 3 devices" in said
    assert "198 matches" in said
    shutil.rmtree(max((tmp_path / "checkpoints").iterdir(), key=lambda path: int(path.name)))
    ((said, _),) = finish(launch([*training, "--resume"], 1))
    assert "198 matches" in said
    assert "Resuming after" in said
