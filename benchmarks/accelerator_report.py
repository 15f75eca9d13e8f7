"""The findings of `python -m benchmarks --accelerator`, as Markdown for the docs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from benchmarks.agreement import LEAST_AGREEMENT
from benchmarks.cases import CASES, ENV_CASES
from benchmarks.learning import GOAL
from benchmarks.offline import records
from benchmarks.offline.predicting import per_second
from benchmarks.offline.stages import STEP, TICKS_IN_A_STEP

# Of a check, a timing, a run or a score. One without a result has an "error" or is "left_out".
Finding = Mapping[str, Any]

_OF_A_RUN = "run", "steps", "seconds", "steps a second", "last wins", f"seconds to {GOAL:.0%}"


def faults(findings: Sequence[Finding]) -> list[str]:
    wrong = (f for f in findings if "error" in f or f.get("agreement", 1) < LEAST_AGREEMENT)
    return [
        f"{_subject(f)}: {f.get('error', 'its results are not those of the CPU')}" for f in wrong
    ]


def to_markdown(machine: Mapping[str, Any], findings: Sequence[Finding]) -> str:
    heading = "From `python -m benchmarks --accelerator` on {devices} x {device}, with JAX {jax}."
    checks = [
        [_subject(each), f"{each['agreement']:.2%}"] for each in findings if "agreement" in each
    ]
    unmeasured = [f"{_subject(f)}: {f['left_out']}" for f in findings if "left_out" in f]
    parts = [
        heading.format(**machine),
        table(["world", "decisions that agree with the CPU"], checks),
        _speeds([each for each in findings if "per_second" in each]),
        table(_OF_A_RUN, [_training(each) for each in findings if "wins" in each]),
        table(
            ["policy", "score"],
            [[_subject(f), f"{f['score']:.1%}"] for f in findings if "score" in f],
        ),
        _list("Not measured:", unmeasured),
        _list("Failed:", faults(findings)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _speeds(timings: Sequence[Finding]) -> str:
    batches = sorted({each["batch"] for each in timings})
    cells: dict[tuple[str, str], dict[int, str]] = {}
    for each in sorted(timings, key=lambda each: list(CASES).index(each["case"])):
        cells.setdefault((each["case"], each["path"]), {})[each["batch"]] = _speed(each)
    rows = [
        [f"{CASES[name].title}, in {CASES[name].unit}", path, *(own.get(n, "") for n in batches)]
        for (name, path), own in cells.items()
    ]
    title = "millions a second, by batch (predicted for an H100)"
    return table([title, "path", *(f"{batch:,}" for batch in batches)], rows)


def _speed(timing: Finding) -> str:
    measured = f"{timing['per_second'] / 1e6:,.3f}"
    if timing["case"] not in ENV_CASES:
        return measured
    figures = records.load()[records.name_of(timing["path"], ENV_CASES[timing["case"]], STEP)]
    return f"{measured} ({TICKS_IN_A_STEP * per_second(figures, timing['batch']) / 1e6:,.0f})"


def _training(report: Finding) -> list[str]:
    amounts = (f"{report[name]:,.0f}" for name in ("steps", "seconds", "steps_per_second"))
    soonest = "never" if report["seconds_to_goal"] is None else f"{report['seconds_to_goal']:.0f}"
    return [_subject(report), *amounts, f"{report['wins']:.1%}", soonest]


def _subject(finding: Finding) -> str:
    if "world" in finding:
        return f"`{finding['world']}`, {finding['path']}"
    if "case" in finding:
        return f"`{finding['case']}` at {finding['batch']:,}, {finding['path']}"
    return f"the run `{finding['run']}`" + (
        f" on `{finding['suite']}`" if "suite" in finding else ""
    )


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if rows else ""


def _list(title: str, items: Iterable[str]) -> str:
    lines = [f"- {item}" for item in items]
    return "\n".join([title, "", *lines]) if lines else ""
