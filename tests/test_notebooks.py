"""Each notebook runs from top to bottom, most twice in one kernel, and shows what it says."""

import copy
import re
import shutil
import subprocess

import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import ROOT

NOTEBOOKS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))
# Replays, pictures, and what must hold at the end.
EXPECTED = {
    "1_first_match": (2, 2, "results.score().wins > 0.5"),
    "2_physics": (1, 3, "abs(height[-1] + sag) < 1e-4 and not ram.rockets[1].alive[-1]"),
    "3_training": (3, 2, "metrics['wins'].max() > 0.5"),
    "4_your_own_pilot": (2, 0, "rk.rollout(racer, None, 200).score().wins > 0.9"),
    "5_craft": (2, 1, "flight.outcome == rk.Outcome.SEAT_0_WINS and own.min() < 14"),
    "6_soccer": (2, 1, "state.ball.vx[0] > state.ball.vx[-1] > 4 and result.wins.value < 0.5"),
    "7_gradients": (
        1,
        2,
        "abs(gravity - 3.71) < 0.05 and landing.outcome == rk.Outcome.SEAT_0_WINS",
    ),
}
ONLY_ONCE = {"6_soccer", "7_gradients"}  # each pass takes a minute
# Of what Colab has installed, the releases that are older than we need, and their large companions.
# They are from pip-freeze.txt in github.com/googlecolab/backend-info.
COLAB = ["jax==0.11.1", "jaxlib==0.11.1", "numpy==2.1.3", "flax==0.11.2", "optax==0.2.8"]
COLAB += ["orbax-checkpoint==0.12.8", "rich==13.9.4", "tensorboard==2.21.0", "typer==0.27.3"]
COLAB += ["ipython==7.34.0", "matplotlib==3.10.0", "pillow==11.3.0", "scipy==1.16.3"]
COLAB_PYTHON = "3.13"  # uv finds it on PATH, or downloads it


def read(name):
    return nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)


def test_they_are_stored_without_output_and_set_up_alike():
    assert list(EXPECTED) == NOTEBOOKS
    notebooks = [read(name) for name in NOTEBOOKS]
    assert not any(cell.get("outputs") for each in notebooks for cell in each.cells)
    assert len({each.cells[1].source for each in notebooks}) == 1


@pytest.mark.outside
@pytest.mark.skipif(not shutil.which("uv"), reason="uv makes the environment")
def test_the_install_cell_works_beside_what_colab_has(tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)  # IPython would import from there too
    python = tmp_path / "colab" / "bin" / "python"
    subprocess.run(
        ["uv", "venv", "--seed", "--python", COLAB_PYTHON, tmp_path / "colab"], check=True
    )
    subprocess.run(["uv", "pip", "install", "--python", python, *COLAB], check=True)
    subprocess.run(["uv", "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,), cell = tmp_path.glob("*.whl"), read(NOTEBOOKS[0]).cells[1].source

    def run(source):
        (tmp_path / "cell.ipy").write_text(source)
        command = [python, "-m", "IPython", "--no-banner", "cell.ipy"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert "set SOURCE above" in run(cell)
    cell = cell.replace('SOURCE = ".."', f"SOURCE = {str(wheel)!r}")
    cell += "\nimport rktbtl_jax as rk, training\nprint(rk.rollout('lander', None, 2).score())"
    assert re.search("Upgraded .*rich.*: restart", run(f"import rich\n{cell}"))
    assert "Score(wins=1.0" in run(cell)


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
@pytest.mark.long
def test_it_runs(name, tmp_path):
    notebook, (replays, pictures, claim) = read(name), EXPECTED[name]
    passes = 1 if name in ONLY_ONCE else 2
    again = copy.deepcopy(notebook.cells) * (passes - 1)
    for first, cell in zip(notebook.cells, again, strict=False):
        cell.id += "-again"
        first.source = first.source.replace("30_000_000", "300_000")  # one whole training will do
    untouched = "import jax; assert jax.config.values['jax_num_cpu_devices'] < 0"
    notebook.cells += [*again, nbformat.v4.new_code_cell(f"assert {claim}; {untouched}")]
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.data for output in outputs if "data" in output]
    assert sum(bool(re.match("<iframe", d.get("text/html", ""))) for d in shown) == passes * replays
    assert sum("image/png" in data for data in shown) == passes * pictures
    assert not any("Warning" in output.get("text", "") for output in outputs)
    assert not list(tmp_path.iterdir())
