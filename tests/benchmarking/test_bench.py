"""The suites never change, and `rk.bench` scores on them as the docs say."""

import hashlib
import json
import shutil

import chex
import jax
import numpy as np
import pytest
import scipy.stats

import rktbtl_jax as rk
from rktbtl_jax.benchmarking import scoring
from rktbtl_jax.benchmarking.entrants import load_entrants
from rktbtl_jax.benchmarking.suite import load_suite, suite_for
from rktbtl_jax.cli import main
from rktbtl_jax.judging.shares import mean_over_runs, share_of
from rktbtl_jax.pilots.loading import TRAINED
from rktbtl_jax.pilots.scripted import SCRIPTED
from rktbtl_jax.replays.tracks import SPAN
from rktbtl_jax.reports import documents, tables
from rktbtl_jax.worlds.tables import game_tables
from tests.helpers import DATA, ROOT, command, run_examples
from tests.ppo_runs import resolve_settings
from training import train
from training.config.resolving import to_toml

# A released suite never changes, and so neither does its line here.
DIGESTS = {
    "armed-1": "f4a80964791e3f46286855408ce68873f626d8db2669955c57b8a24818a50b4c",
    "craft-1": "1d6e093e1bad98b462b93175a2ef484190fe082b0def1700dc5444c299df281b",
    "duel-1": "4688f36c513de2d4049aa7d8382805e78ad800b1272815b8952adef704d77fc9",
    "soccer-1": "e3875b68eb062060840dfe3983dacad908b95ba1e97f8dc4bbdf393b238c93d1",
    "wild-1": "59c973235996b038f6c8d2c8487fec521dae59ca030a705ca77236c0ad8d7703",
}


@pytest.mark.parametrize("name", rk.SUITES)
def test_a_suite_is_as_it_was_released(name):
    suite = load_suite(name)
    assert suite.digest == DIGESTS[name]
    assert f"`{suite.digest[:12]}`" in (ROOT / "docs" / "benchmark.md").read_text("utf-8")
    assert game_tables(suite.params) == suite.world
    assert len(suite.opponents()) > 3  # this checks each policy's digest
    for pilot in suite.ladder.keys() - set(TRAINED):
        recorded = (DATA / "suites" / name / f"{pilot}.replay").read_bytes()
        assert hashlib.sha256(recorded).hexdigest() == suite.ladder[pilot]
    for start in (suite.from_scratch, {"start_from": min(suite.ladder.keys() & set(TRAINED))}):
        given = {**suite.best_response, **start, "exploit": "idle", "physics": suite.params}
        assert resolve_settings(None, given).steps == 30_000_000


@pytest.mark.slow
@pytest.mark.parametrize("name", rk.SUITES)
def test_its_starts_and_its_scripted_pilots_are_as_they_were_recorded(name):
    suite = load_suite(name)
    params = suite.params
    for pilot in [each for each in suite.ladder if each in SCRIPTED]:
        states = rk.Replay.load(DATA / "suites" / name / f"{pilot}.replay").states
        # A replay holds these states exactly. The next state of each tells what was chosen in it.
        ticks = np.resize(np.arange(0, len(states.tick) - 1, SPAN), 64)
        before, after = (jax.tree.map(lambda a, t=t: a[t], states) for t in (ticks, ticks + 1))
        seat, fly = params.seats[-1], SCRIPTED[pilot]
        chosen = jax.jit(jax.vmap(lambda s, f=fly, i=seat: f(jax.random.key(0), s, i, params)))
        differing = ticks[np.asarray(chosen(before)) != after.last_action(seat)]
        assert len(set(differing)) <= 1  # rounding may tip one over a threshold
    start_key = jax.random.split(jax.random.split(jax.random.key(suite.seed))[0], suite.matches)[0]
    first = jax.tree.map(lambda leaf: leaf[0], states)
    chex.assert_trees_all_close(jax.jit(rk.reset)(start_key, params), first, atol=1e-4)


def test_a_changed_policy_or_other_rules_are_refused():
    suite = load_suite("duel-1")
    with pytest.raises(rk.InputError, match="veteran is not the one that duel-1 froze"):
        suite._replace(ladder={"veteran": suite.ladder["cadet"]}).opponents()
    with pytest.raises(rk.InputError, match="duel-1 needs duel-v0"):
        rk.bench("idle", suite._replace(rules="duel-v0"))


@pytest.mark.parametrize(
    ("world", "name"),
    [
        (lambda: rk.Params(gravity=1.6), "duel-1"),
        (lambda: rk.Params(arena="obstacles"), "wild-1"),
        (lambda: rk.Params(arena="armed"), "armed-1"),
        (lambda: rk.Params(craft="wasp"), "craft-1"),
        (lambda: rk.make("soccer", team_size=1), "soccer-1"),
    ],
)
def test_a_world_gets_the_suite_with_its_rules(world, name):
    assert suite_for([("run", world())]).name == name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lander", "--suite", "duel"], "did you mean 'duel-1'"),
        (["landr"], "unknown pilot 'landr'"),
        (["united", "--suite", "duel-1"], "united was made for the game soccer"),
        (["veteran", "ranger"], "veteran belongs to duel-1, but ranger belongs to wild-1"),
        ([ROOT / "benchmarks" / "policies" / "throttle.safetensors"], "has a throttle"),
    ],
)
def test_what_cannot_be_scored_is_refused(arguments, message, monkeypatch):
    assert message in command(main, monkeypatch, "bench", *arguments)


def test_a_world_without_a_suite_names_the_choices():
    with pytest.raises(rk.InputError, match=r"craft-v1\+arena-v1, and no suite.*armed-1"):
        suite_for([("run", rk.Params(arena="wild", craft="dart"))])


def test_the_interval_over_seeds_is_students_unless_the_matches_allow_less():
    rng = np.random.default_rng(0)
    happened = rng.random((4, 500, 3)) < np.array([0.4, 0.5, 0.55, 0.6])[:, None, None]
    means = happened.mean(axis=(1, 2))
    wanted = scipy.stats.ttest_1samp(means, 0).confidence_interval()
    assert mean_over_runs(happened) == pytest.approx((means.mean(), *wanted))
    alike = mean_over_runs(happened[[0, 0, 0]])
    assert alike == pytest.approx(share_of(happened[0]), abs=0.002)


def run_folder(path, policy, **settings):
    path.mkdir(parents=True)
    (path / "settings.toml").write_text(to_toml(resolve_settings(None, settings)))
    shutil.copy(policy, path / "policy.safetensors")
    return path


def test_what_a_pilot_trained_against_is_known_from_wherever_it_was_recorded(tmp_path):
    def met(source):
        return set(load_entrants(source)[0].trained_against)

    old = DATA / "formats" / "policy-v1.safetensors"
    shutil.copy(ROOT / "rktbtl_jax/pilots/trained/united.safetensors", tmp_path / "copy")
    assert met(tmp_path / "copy") == met("united") == {"striker"}
    assert met("hunter") == set()
    assert met(old) == met(lambda *_: 0) == {"unrecorded"}
    run = run_folder(tmp_path / "a", old, start_from="mechanic", opponents=["champion", "hunter"])
    assert met(run) == {"mechanic", "idle", "champion-0.5", "hunter"}
    assert met(run_folder(tmp_path / "b", old, exploit=run)) == {"unrecorded"}


def test_a_sweep_over_seeds_stands_for_its_runs(tmp_path):
    for run in (0, 1, 10, 2):
        run_folder(tmp_path / str(run), DATA / "formats" / "policy-v1.safetensors")
    names = [each.name for each in load_entrants(tmp_path)]
    assert names == [str(tmp_path / str(run)) for run in (0, 1, 2, 10)]
    (tmp_path / "settings.toml").write_text("[vary]\nclip = [0.1, 0.2]\n")
    with pytest.raises(rk.InputError, match="differ in clip, and not only in their seeds"):
        load_entrants(tmp_path)


@pytest.mark.slow
@pytest.mark.long
def test_the_example_gives_the_documented_baseline():
    assert "`veteran` 60.5 (59.4 to 61.7)" in (ROOT / "docs" / "benchmark.md").read_text("utf-8")
    # Three half-widths of its interval are four standard errors of the gap between two samples.
    assert run_examples("docs/benchmark.md")["result"].score.value == pytest.approx(
        0.605, abs=0.035
    )


@pytest.fixture
def small(monkeypatch):
    """duel-1 with two opponents, few matches and best responses of a few steps."""
    whole = load_suite("duel-1")
    suite = whole._replace(
        matches=64,
        ladder={name: whole.ladder[name] for name in ("cadet", "veteran")},
        best_response={"preset": "smoke", "steps": 2000, "reports": 1, "seed": 0},
        from_scratch={"hidden": [16]},
    )
    for module in (scoring, documents, tables):
        monkeypatch.setattr(module, "load_suite", lambda _: suite)
    return suite


@pytest.mark.slow
def test_the_score_is_the_share_of_all_matches_won(small, monkeypatch, capsys):
    with jax.default_prng_impl("rbg"), jax.threefry_partitionable(False):
        result = rk.bench("champion", "duel-1")
    plain = [rk.rollout("champion", o, 64, small.seed).score() for o in small.ladder]
    assert [[s.value for s in row] for row in result.opponents.values()] == [
        list(score[:3]) for score in plain
    ]
    assert result.score.low < result.score.value == np.mean([score.wins for score in plain])
    assert (result.trained_against, result.is_training_known) == (("veteran",), True)

    assert command(main, monkeypatch, "bench", "champion", "--suite", "duel-1") == 0
    text = capsys.readouterr().out
    assert f"champion scores {100 * result.score.value:.1f} on duel-1 (95% interval" in text
    assert "trained against these members of the ladder: veteran." in text

    arguments = "champion", "champion-0.4", "--suite", "duel-1", "--json"
    assert command(main, monkeypatch, "bench", *arguments) == 0
    document = json.loads(capsys.readouterr().out)
    first, second = (run["score"] for run in document["runs"])
    assert first == result.score._asdict()
    assert document["score"]["value"] == pytest.approx((first["value"] + second["value"]) / 2)
    assert document["versions"]["jax"] == jax.__version__
    assert document["digest"] == small.digest


@pytest.mark.slow
def test_best_responses_are_trained_and_a_new_policy_carries_its_record(
    small, tmp_path, monkeypatch, capsys
):
    shutil.copy(ROOT / "rktbtl_jax/pilots/trained/cadet.safetensors", tmp_path / "renamed")
    pilot, _ = train(**small.best_response, exploit=tmp_path / "renamed", quiet=True)
    rk.save_policy(pilot, path := tmp_path / "mine.safetensors")
    assert rk.load_pilot(path).trained_against == ("cadet",)

    arguments = "bench", path, "--suite", "duel-1", "--exploit", "--attackers", "2", "--json"
    arguments += "--picture", tmp_path / "curves.png"
    assert command(main, monkeypatch, *arguments) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["trained_against"] == ["cadet"]
    assert list(document["best_responses"]) == ["from_scratch", "from_own_weights"]
    for row in document["best_responses"].values():
        assert sum(row[name]["value"] for name in ("wins", "losses", "no_winner")) == 1
    attackers = document["attackers"]
    assert [each["seed"] for each in attackers] == [0, 1, 0, 1]
    assert [point["steps"] for point in attackers[0]["curve"]] == [512, 1024, 1536, 2048]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
