import json
import subprocess
import sys

import matplotlib.image
import pytest

from benchmarks import h100, report
from benchmarks.accelerator_report import faults, to_markdown
from benchmarks.learning import Learned, median_seconds
from benchmarks.timing import Measurement
from tests.helpers import ROOT


def benchmark(*arguments):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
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


def test_a_loop_counts_once_for_each_pass():
    hlo = """
%inner (p: f32[]) -> f32[] {
  ROOT %a = f32[] fusion(%p), kind=kLoop, calls=%fused
}
%outer (p: f32[]) -> f32[] {
  %a = f32[] while(%p), condition=%test, body=%inner, backend_config={"known_trip_count":{"n":"5"}}
  ROOT %b = f32[] conditional(%a), branch_computations={%inner, %inner}
}
ENTRY %main (p: f32[]) -> f32[] {
  ROOT %b = f32[] while(%a), condition=%test, body=%outer
}
"""
    assert h100.launches_in_loops(hlo) == [1, 7]


def test_the_accelerators_table_names_what_is_wrong_or_missing():
    findings = [
        {"world": "duel", "fused": False, "agreement": 1.0},
        {"world": "duel", "fused": True, "agreement": 0.9},
        {"case": "env", "batch": 4096, "per_second": 2.5e9},
        {"case": "wild", "batch": 4096, "left_out": "out of time"},
        {"preset": "accelerator", "error": "it broke"},
    ]
    page = to_markdown({"devices": 1, "device": "H100", "jax": "1.0"}, findings)
    assert "| environment, in ticks | 2,500.000 |" in page
    assert "- `wild` at 4,096: out of time" in page
    assert faults(findings) == [
        "`duel`, fused: its results are not those of the CPU",
        "the `accelerator` preset: it broke",
    ]


@pytest.mark.slow
def test_the_accelerator_benchmark_keeps_to_its_time_and_saves_what_it_has(tmp_path):
    done = benchmark("--accelerator", "--minutes=0.01", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    findings = json.loads((tmp_path / "results.json").read_bytes())["findings"]
    assert {finding["left_out"] for finding in findings} == {"out of time"}
    assert "`wasp` at 65,536: out of time" in (tmp_path / "results.md").read_text()
