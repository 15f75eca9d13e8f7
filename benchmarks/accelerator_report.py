"""The findings of `python -m benchmarks --accelerator`, as Markdown for the docs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from benchmarks.agreement import LEAST_AGREEMENT
from benchmarks.cases import CASES

# Of a check, a timing or the training run. One without a result has an "error" or is "left_out".
Finding = Mapping[str, Any]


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
        _table(["world", "decisions that agree with the CPU"], checks),
        _speeds([each for each in findings if "per_second" in each]),
        *(_training(each) for each in findings if "wins" in each),
        _list("Not measured:", unmeasured),
        _list("Failed:", faults(findings)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _speeds(timings: Sequence[Finding]) -> str:
    batches = sorted({each["batch"] for each in timings})
    speeds = {(each["case"], each["batch"]): f"{each['per_second'] / 1e6:,.3f}" for each in timings}
    rows = [
        [f"{case.title}, in {case.unit}", *(speeds.get((name, batch), "") for batch in batches)]
        for name, case in CASES.items()
        if any(each["case"] == name for each in timings)
    ]
    return _table(["millions a second, by batch", *(f"{batch:,}" for batch in batches)], rows)


def _training(report: Finding) -> str:
    return (
        "The `{preset}` preset took {seconds:.0f} s, compiling included, for {steps:,.0f} steps, "
        "at {steps_per_second:,.0f} a second. It then won {wins:.1%} against `lander`."
    ).format(**report)


def _subject(finding: Finding) -> str:
    if "world" in finding:
        return f"`{finding['world']}`{', fused' * finding['fused']}"
    if "case" in finding:
        return f"`{finding['case']}` at {finding['batch']:,}"
    return f"the `{finding['preset']}` preset"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if rows else ""


def _list(title: str, items: Iterable[str]) -> str:
    lines = [f"- {item}" for item in items]
    return "\n".join([title, "", *lines]) if lines else ""
