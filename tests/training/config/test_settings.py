import tomllib

import pytest

import rktbtl_jax as rk
from tests.helpers import DATA
from tests.ppo_runs import SCHEMA, resolve_settings
from training.config.resolving import to_toml
from training.config.settings import PRESETS

SAMPLE = DATA / "formats" / "settings-v1.toml"


def from_text(tmp_path, text, **given):
    path = tmp_path / "run.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return resolve_settings(path, given)


def test_the_version_1_sample_opens_whole():
    written = tomllib.loads(to_toml(resolve_settings(SAMPLE, {})))
    stored = tomllib.loads(SAMPLE.read_text())
    assert stored.pop("physics").items() <= written["physics"].items()
    assert stored.items() <= written.items()


def test_flags_override_the_file_which_overrides_the_preset(tmp_path):
    text = 'preset = "smoke"\nseed = 3\nhorizon = 8\n[physics]\nmass = 2\nthrust = 40\n'
    settings = from_text(tmp_path, text, seed=4, physics={"thrust": 50})
    assert (settings.matches, settings.horizon, settings.seed) == (32, 8, 4)
    assert (settings.params.mass, settings.params.thrust, settings.params.gravity) == (2, 50, 9)


@pytest.mark.parametrize(("backend", "preset"), [("cpu", "quick"), ("gpu", "accelerator")])
def test_only_the_default_preset_depends_on_the_device(monkeypatch, backend, preset):
    named = [to_toml(resolve_settings(None, {"preset": name})) for name in PRESETS]
    monkeypatch.setattr("jax.default_backend", lambda: backend)
    assert resolve_settings(None, {}).preset == preset
    assert [to_toml(resolve_settings(None, {"preset": name})) for name in PRESETS] == named


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (16_384, 16, 9, 0.25, 0.012)),
        ({"game": "soccer", "matches": 4096}, (4096, 16, 9, 0.25, 0.0072)),
        ({"memory": 8}, (8192, 32, 8, 1, 0.005)),
        # As in the file of a run that an earlier release began.
        ({"horizon": 32, "minibatches": 32}, (8192, 32, 32, 1, 0.005)),
    ],
)
def test_the_accelerators_round_is_short_unless_the_run_needs_its_own(given, expected):
    settings = resolve_settings(None, {"preset": "accelerator", **given})
    names = "matches", "horizon", "minibatches", "sample_share", "learning_rate"
    assert tuple(getattr(settings, name) for name in names) == expected


@pytest.mark.parametrize(
    "given",
    [
        {"arena": "wild"},
        {"game": "soccer"},
        {"memory": 8},
        {"throttle": True},
        {"exploit": "lander"},
        {"start_from": "veteran"},
        {"randomise": {"mass": [1, 2]}},
    ],
)
def test_only_a_plain_run_of_the_duel_is_quick_by_default(given):
    settings = resolve_settings(None, given)
    assert (settings.preset, settings.gated, settings.sample_share) == ("laptop", False, 1)


def test_few_matches_bring_fewer_minibatches():
    assert resolve_settings(None, {"matches": 8}).minibatches == 8


def test_written_settings_read_back_the_same(tmp_path):
    odd = ['C:\\runs\\"é🚀"\n\x7f']
    given = {"opponents": odd, "learning_rate": 1e-5, "physics": rk.Params(com=1 / 3)}
    given |= {"randomise": {"mass": [1, 1.7]}, "vary": {"clip": [0.1, 0.3], "thrust": [20]}}
    settings = resolve_settings(None, given)
    again = from_text(tmp_path, to_toml(settings))
    assert all(getattr(again, name) == getattr(settings, name) for name in SCHEMA.declared)
    assert again.randomise == {"mass": (1, 1.7)}
    assert again.vary == {"clip": (0.1, 0.3), "thrust": (20,)}
    assert again.params.to_dict() == settings.params.to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffsteps = 5000000\r\neval_matches = 8\r\n[physics]\r\ntime_limit = 9\r\n",
        "steps = 5e6\neval-matches = 8.0\nphysics.time-limit = 9",
        "  steps=5_000_000 # five million\n\neval_matches = 8\nphysics = { time_limit = 9.0 }\n",
    ],
)
def test_files_as_people_write_them(tmp_path, text):
    settings = from_text(tmp_path, text)
    assert (repr(settings.steps), settings.eval_matches) == ("5000000", 8)
    assert settings.params.time_limit == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stpes = 5", r"run\.toml: unknown setting 'stpes': did you mean 'steps'"),
        ("steps = 'many'", "steps must be a whole number, not 'many'"),
        ("steps = 2.5", "steps must be a whole number, not 2.5"),
        ("steps = true", "steps must be a whole number, not True"),
        ("steps = 0", "steps must be from 1 to"),
        ("seed = -1", "seed must be from 0 to 4,294,967,295"),
        ("discount = nan", "discount must be from 0 to 1, not nan"),
        ("samples = 1", "samples must be true or false"),
        ("hidden = 64", "hidden must be a list"),
        ("hidden = []", "hidden must list 1 to 8 widths"),
        ("hidden = [64, 0]", "hidden must be from 1 to 2,048"),
        ("opponents = [1]", "opponents must be text"),
        ("preset = 'lapotp'", "unknown preset 'lapotp': did you mean 'laptop'"),
        ("matches = 8\nminibatches = 32", r"minibatches \(32\) must not exceed matches \(8\)"),
        ("matches = 4000000", "matches times horizon must not exceed"),
        ("eval_matches = 2\neval-matches = 4", "eval_matches is set twice"),
        ("mass = 2", "'mass' is a physics parameter"),
        ("physics = 2", "physics must be a table"),
        ("[phyiscs]\nmass = 2", "did you mean 'physics'"),
        ("[physics]\nsteps = 2", r"'steps' is no physics parameter: set it above \[physics\]"),
        ("[physics]\nmas = 2", "unknown parameter 'mas': did you mean 'mass'"),
        ("[physics]\nmass = -2", "mass must be from"),
        ("[physics]\nmass = [1, 2]", "mass must be one number"),
        ("[physics]\nmass = 1,5", "not valid TOML.*line 2"),
        ("reward = 'zerosum'", "unknown reward 'zerosum': did you mean 'zero_sum'"),
        ("fields = ['vz']", "unknown observation field 'vz'"),
        ("exploit = 'idle'\nopponents = ['lander']", "alone, so leave out opponents"),
        ("start_from = 'lander'", "start_from needs a trained policy"),
        ("[randomise]\nmass = 2", r"a range is \[lowest, highest\]"),
        ("[randomise]\nmass = [2, 1]", "must start with its lowest"),
        ("[randomise]\nmass = [0, 1]", "mass must be from"),
        ("[randomise]\nmas = [1, 2]", "did you mean 'mass'"),
        ("[randomise]\nsteps = 2", r"set it above \[randomise\]"),
        ("[vary]\nhorizon = [8, 0]", "horizon must be from 1"),
        ("[vary]\nseed = [1, 2]", "seeds sets how many"),
        ("[vary]\nclip = 0.1", "needs a list of values for clip"),
        ("[vary]\nclip = [0.1, 0.1]", "twice"),
        ("[vary]\nclip = [0.1, 99]", "clip must be from"),
        ("[vary]\nlearningrate = [0.1]", "did you mean 'learning_rate'"),
        ("seeds = 600\n[vary]\nclip = [0.1, 0.2]", "at most 1,024 runs, not 1,200"),
        ("vary.mass = [1, 2]\nrandomise.mass = [1, 2]", "mass is randomised"),
        ("", "holds no settings"),
        ("version = 2", "format version 2"),
        pytest.param("steps = 5".encode("utf-16"), "not UTF-8 text", id="utf-16"),
        pytest.param("#" * 2**21, "too large for a settings file", id="oversized"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, message):
    with pytest.raises(rk.InputError, match=message):
        from_text(tmp_path, text)
