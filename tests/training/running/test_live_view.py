"""A run's live view, in a real browser and in a real notebook."""

import re

import nbclient
import nbformat
import pytest
from playwright.sync_api import expect

import rktbtl_jax as rk
from tests.browsers import chromium, quiet_page
from tests.helpers import ROOT
from training import train
from training.records.chart import chart_of_a_sweep
from training.records.sketch import sketch


def test_a_sketch_puts_each_point_at_its_share_and_keeps_labels_as_text():
    wins = {(10, 0): 0.25, (10, 1): 0.25, (20, 0): 1.0, (20, 1): 0.5}
    rows = [
        {"steps": steps, "seed": seed, "reward": "<b>", "wins": won, "mean_return": float("nan")}
        for (steps, seed), won in wins.items()
    ]
    drawn = sketch(chart_of_a_sweep(rows, ["reward"], [], "against <i>"), 40)
    assert '<polyline points="25.00,75.00 50.00,25.00 ' in drawn
    assert '<polygon points="25.00,75.00 50.00,100.00 ' in drawn
    assert not [each for each in ("<b>", "<i>", "nan") if each in drawn]


@pytest.mark.slow
def test_an_open_page_follows_the_run_until_it_stops_and_on_to_its_end(tmp_path):
    def fail(metrics, _):
        assert " left</div>".replace("<", r"\u003c") in (tmp_path / "progress.html").read_text()
        if metrics["steps"] > 6000:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train(preset="smoke", out=tmp_path, quiet=True, on_report=fail)
    with chromium() as browser, quiet_page(browser, viewport={"width": 320, "height": 600}) as page:
        page.goto((tmp_path / "progress.html").as_uri())
        summary, match = page.locator("#summary"), page.frame_locator("iframe")
        expect(summary).to_contain_text("Stopped")
        expect(summary).to_contain_text("50% | 10,240 steps")
        expect(match.locator("#hud")).to_contain_text("after")
        train(out=tmp_path, resume=True, quiet=True)
        expect(summary).to_contain_text("Finished")
        expect(match.locator("#hud")).to_contain_text("after 20,480 steps")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320


@pytest.mark.slow
def test_a_fault_in_the_art_is_shown_and_the_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(rk.Params, "draw", lambda *_: 1 / 0)
    train(preset="smoke", out=tmp_path, quiet=True)
    assert re.search("Finished.*cannot be shown.*by zero", (tmp_path / "progress.js").read_text())


@pytest.mark.slow
def test_a_cell_has_one_view_that_each_report_replaces():
    source = "from training import train\n_ = train(preset='smoke')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": ROOT}}).execute()
    shown = [each.get("data", {}).get("text/html", "") for each in notebook.cells[0].outputs]
    (summary,), (match,) = ([s for s in shown if tag in s] for tag in ("<progress", "<iframe"))
    assert "Finished" in summary
    assert "after 20,480 steps" in match
