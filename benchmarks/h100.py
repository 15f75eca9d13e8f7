"""`python -m benchmarks.h100`: compile for an H100 without having one, count, and predict.

It needs the `h100` extra. It fails if a count has risen past its record, or if a kernel does not
play as the CPU does.
"""

import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated

import jax
import typer

from benchmarks import workloads
from benchmarks.accelerator_report import table
from benchmarks.agreement import LEAST_AGREEMENT
from benchmarks.cases import WORLDS
from benchmarks.offline import records, rows
from benchmarks.offline.measuring import by_default, plainly
from benchmarks.offline.predicting import BATCHES, MATCHES, ROUND_BATCHES, Figures, per_second
from benchmarks.offline.stages import STAGES, STEP, TICKS_IN_A_STEP
from rktbtl_jax.speed.kernel_choice import Kernels, choosing
from rktbtl_jax.util.errors import InputError, plain_errors, unknown_name

_PATHS = {"default": by_default, "plain": plainly}
_COLUMNS = "launches", "bytes", "operations", "predicates", "instructions", "registers", "spilled"

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    worlds: Annotated[
        list[str] | None, typer.Argument(help=f"Some of {', '.join(WORLDS)}.", show_default="all")
    ] = None,
    stages: Annotated[
        bool, typer.Option(help="Also count a tick, observing and a new start by themselves.")
    ] = True,
    kernels: Annotated[bool, typer.Option(help="Count the default path, with kernels.")] = True,
    plain: Annotated[bool, typer.Option(help="Count the plain path.")] = True,
    others: Annotated[
        bool, typer.Option(help="Also count a user's own vmap, rollouts and training rounds.")
    ] = False,
    record: Annotated[bool, typer.Option(help="Make these counts the new record.")] = False,
) -> None:
    """Count the work that an H100 would do, and predict its speed."""
    for world in worlds or []:
        if world not in WORLDS:
            raise InputError(unknown_name("world", world, WORLDS))
    jax.config.update("jax_platforms", "cpu")
    counted, faults = {}, []
    for path in itertools.compress(_PATHS, (kernels, plain)):
        for world in worlds or WORLDS:
            for stage in STAGES if stages else [STEP]:
                name = records.name_of(path, world, stage)
                print(f"counting {name}", file=sys.stderr, flush=True)
                counted[name], agreement = _PATHS[path](world, STAGES[stage])
                if agreement is not None and agreement < LEAST_AGREEMENT:
                    faults.append(f"{name}: only {agreement:.1%} of the matches agree with the CPU")
    if record and not faults:
        records.save(counted)
    _report(counted, others)
    if others:
        header = "training rounds", "matches", "launches", "predicted million decisions a second"
        print("", table(header, list(_rounds(worlds or WORLDS))), sep="\n")
    if faults := faults + records.regressions(counted, records.load()):
        sys.exit("\n".join(f"error: {fault}" for fault in faults))


def _report(counted: dict[str, Figures], others: bool) -> None:
    counts = [
        [name, *(f"{each[column]:,}" if column in each else "" for column in _COLUMNS)]
        for name, each in counted.items()
    ]
    print(f"For each of {MATCHES:,} matches, with JAX {jax.__version__}:\n")
    print(table(["path, world, stage", *_COLUMNS], counts), end="\n\n")
    speeds = [_speeds(n, each, TICKS_IN_A_STEP) for n, each in counted.items() if n.endswith(STEP)]
    speeds += _other_programs() if others else []
    print(table(["predicted million ticks a second", *(f"{n:,}" for n in BATCHES)], speeds))


def _speeds(name: str, figures: Figures, ticks: int = 1) -> list[str]:
    return [name, *(f"{ticks * per_second(figures, batch) / 1e6:,.0f}" for batch in BATCHES)]


def _other_programs() -> list[list[str]]:
    with choosing(Kernels.NEVER):
        return [
            _speeds("plain, a user's own `vmap`", rows.of_vmap("duel")),
            _speeds("plain, `physics`", rows.of_a_rollout(*[workloads.twitcher] * 2)),
            _speeds("plain, `real`", rows.of_a_rollout("champion", "veteran")),
        ]


def _rounds(worlds: Iterable[str]) -> Iterator[list[str]]:
    for world, path in itertools.product(worlds, _PATHS):
        is_measured = (world, path) == ("duel", "plain")
        for matches in ROUND_BATCHES[: 1 + is_measured]:
            with choosing(Kernels.NEVER if path == "plain" else Kernels.AUTO):
                figures, decisions = rows.of_a_round(world, matches)
            speed = f"{decisions / matches * per_second(figures, matches) / 1e6:.1f}"
            # The work inside a round's kernels is not counted, so only the plain path is predicted.
            cells = f"{matches:,}", f"{figures['launches']:,}", speed if path == "plain" else ""
            yield [f"{path}, {world}", *cells]


if __name__ == "__main__":
    with plain_errors():
        app()
