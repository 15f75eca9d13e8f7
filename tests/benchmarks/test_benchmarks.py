import json
import re
import subprocess
import sys

import matplotlib.image
import pytest

from benchmarks import report
from benchmarks.accelerator_report import faults, to_markdown
from benchmarks.learning import Learned, median_seconds
from benchmarks.offline.counting import Counts, counts_in_loops
from benchmarks.offline.records import regressions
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


_FUSED = """
%fused (p: f32[8]) -> f32[8] {
  %p = f32[8]{0} parameter(0)
  ROOT %a = f32[8]{0} add(%p, %p)
}
"""


def test_launches_are_counted_through_calls():
    hlo = """
%inner (p: f32[8]) -> f32[8] {
  %a = f32[8]{0} fusion(%p), kind=kLoop, calls=%fused
  ROOT %b = f32[8]{0} copy(%a)
}
%body (p: f32[8]) -> f32[8] {
  %a = f32[8]{0} get-tuple-element(%p), index=0
  %b = f32[8]{0} call(%a), to_apply=%inner
  ROOT %c = f32[8]{0} fusion(%b), kind=kLoop, calls=%fused
}
ENTRY %main (p: f32[8]) -> f32[8] {
  %a = f32[8]{0} fusion(%p), kind=kLoop, calls=%fused
  ROOT %b = f32[8]{0} while(%a), condition=%test, body=%body
}
"""
    assert counts_in_loops(_FUSED + hlo) == [Counts(3, 3 * 64, 2 * 8, predicates=1)]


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
    loops = counts_in_loops(_FUSED + hlo)
    assert [(each.launches, each.predicates) for each in loops] == [(1, 0), (7, 2)]


def test_a_gather_and_a_scatter_count_the_rows_that_they_touch():
    hlo = """
%fused (table: f32[1000,3], rows: s32[10]) -> f32[1000,3] {
  %table = f32[1000,3]{1,0} parameter(0)
  %rows = s32[10]{0} parameter(1)
  %some = f32[10,3]{1,0} gather(%table, %rows), offset_dims={1}
  ROOT %all = f32[1000,3]{1,0} scatter(%table, %rows, %some), to_apply=%second
}
%body (p: f32[]) -> f32[] {
  ROOT %a = f32[1000,3]{1,0} fusion(%p, %q), kind=kInput, calls=%fused
}
ENTRY %main (p: f32[]) -> f32[] {
  ROOT %b = f32[] while(%a), condition=%test, body=%body
}
"""
    assert counts_in_loops(hlo)[0].bytes == 120 + 40 + 120


def test_a_count_that_falls_does_not_excuse_one_that_rises():
    counted, record = {"launches": 3, "spilled": 900}, {"launches": 30, "spilled": 100}
    assert regressions({"wasp": counted}, {"wasp": record}) == [
        "wasp: spilled rose from 100 to 900"
    ]
    assert regressions({"wasp": record}, {"wasp": record}) == []


def test_the_accelerators_table_names_what_is_wrong_or_missing():
    findings = [
        {"world": "duel", "path": "plain", "agreement": 1.0},
        {"world": "duel", "path": "default", "agreement": 0.9},
        {"case": "env", "path": "plain", "batch": 4096, "per_second": 2.5e9},
        {"case": "wild", "path": "plain", "batch": 4096, "left_out": "out of time"},
        {"run": "duel-1", "error": "it broke"},
        {"run": "flagship", "suite": "wild-1", "score": 0.5},
    ]
    page = to_markdown({"devices": 1, "device": "H100", "jax": "1.0"}, findings)
    assert re.search(r"\| environment, in ticks \| plain \| 2,500.000 \(\d+\) \|", page)
    assert "| the run `flagship` on `wild-1` | 50.0% |" in page
    assert "- `wild` at 4,096, plain: out of time" in page
    assert faults(findings) == [
        "`duel`, default: its results are not those of the CPU",
        "the run `duel-1`: it broke",
    ]


@pytest.mark.slow
def test_the_accelerator_benchmark_keeps_to_its_time_and_saves_what_it_has(tmp_path):
    done = benchmark("--accelerator", "--minutes=0.01", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    findings = json.loads((tmp_path / "results.json").read_bytes())["findings"]
    assert {finding["left_out"] for finding in findings} == {"out of time"}
    assert "`wasp` at 65,536, default: out of time" in (tmp_path / "results.md").read_text()
