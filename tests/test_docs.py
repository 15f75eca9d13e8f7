"""The docs' examples run, and their tables say what the code does."""

import re

import pytest

import rktbtl_jax as rk
from rktbtl_jax.game.observation import FIELDS as OBSERVED
from tests.helpers import ROOT
from training.settings import FIELDS as SETTINGS
from training.settings import resolve_settings


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def run_examples(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    return names


def parameter_rows():
    return [
        f"| `{name}` | {s.default:g} | {s.low:g} to {s.high:g} | {s.unit} | {s.meaning} |"
        for name, s in rk.Params.specs.items()
    ]


def observation_rows():
    return [
        f"| `{name}` | {f'{field.scale:g} {field.unit}'.strip()} | {field.meaning} |"
        for name, field in OBSERVED.items()
    ]


def setting_rows():
    def shown(value):
        if isinstance(value, tuple):
            return ", ".join(map(str, value))
        return f"{value:,}" if type(value) is int else str(value).lower()

    return [
        f"| `{name}` | {shown(field.default)} | {field.metadata['help']} |"
        for name, field in SETTINGS.items()
    ]


def test_the_readme_example():
    states = run_examples("README.md")["states"]
    assert states.tick.shape == (4096,)
    assert states.tick.max() == 120


def test_the_api_examples():
    names = run_examples("docs/api.md")
    assert names["heights"].shape == (4, 601)
    assert names["results"].score().wins > 0.5


def test_the_training_examples(tmp_path):
    assert len(run_examples("docs/training.md")["metrics"]["wins"]) == 4
    (tmp_path / "moon.toml").write_text(*blocks("docs/training.md", "toml"))
    assert resolve_settings(tmp_path / "moon.toml", {}).physics.gravity == pytest.approx(1.6)


@pytest.mark.parametrize(
    ("page", "rows"),
    [("rules", parameter_rows), ("api", observation_rows), ("training", setting_rows)],
)
def test_tables_are_current(page, rows):
    assert "\n".join(rows()) in (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
