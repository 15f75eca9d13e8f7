import json
import subprocess
import sys

import matplotlib.image
import pytest

from benchmarks import h100, report
from benchmarks.learning import Learned, median_seconds
from benchmarks.timing import Measurement
from tests.helpers import ROOT


def benchmark(*arguments):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.long
def test_the_command_writes_a_table_json_and_a_plot(tmp_path):
    done = benchmark("plain", "env", "--batch=2", "--batch=20", "--no-one-core", "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads((tmp_path / "results.json").read_bytes())["measurements"]
    assert [(row["case"], row["batch"]) for row in rows] == [
        (case, batch) for case in ("plain", "env") for batch in (2, 20)
    ]
    assert rows[0]["peak_bytes"] < rows[1]["peak_bytes"] < 10 * rows[0]["peak_bytes"]
    assert "environment (ticks)" in (tmp_path / "results.txt").read_text(encoding="utf-8")
    assert matplotlib.image.imread(tmp_path / "results.png").std() > 0.05
    assert "already in use" in benchmark("plain", "--out", tmp_path).stderr


def test_growth_is_scaled_to_ten_times_the_batch():
    small, large = (
        Measurement("plain", 1, 100, 6e6, 1, 1000),
        Measurement("plain", 1, 2000, 5e6, 1, 18_000),
    )
    assert report.growth(small, large) == pytest.approx((12, 9))


def test_a_seed_that_never_learns_counts_as_the_slowest():
    assert median_seconds([Learned(0, 50.0), Learned(1), Learned(2, 70.0)]) == 70
    assert median_seconds([Learned(0, 50.0), Learned(1), Learned(2)]) is None


def test_launches_are_counted_through_calls():
    hlo = """
%inner (p: f32[]) -> f32[] {
  %a = f32[] fusion(%p), kind=kLoop, calls=%fused
  ROOT %b = f32[] copy(%a)
}
%body (p: f32[]) -> f32[] {
  %a = f32[] get-tuple-element(%p), index=0
  %b = f32[] call(%a), to_apply=%inner
  ROOT %c = (f32[], f32[]) fusion(%b), kind=kLoop, calls=%fused
}
ENTRY %main (p: f32[]) -> f32[] {
  %a = f32[] fusion(%p), kind=kLoop, calls=%fused
  ROOT %b = f32[] while(%a), condition=%test, body=%body
}
"""
    assert h100.launches_in_loops(hlo) == [3]
