"""The columns of a run's reports, beside the metrics of its algorithm."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]

OUTCOMES = ("wins", "losses", "no_winner")
RETURN, SUITE_SCORE, IN_A_WORLD = "mean_return", "suite_score", "wins_in_world_"
# No metric may have these names. One that is called `RETURN` takes that column.
RESERVED = (
    *("run", "seed", "steps", "seconds", "steps_per_second", *OUTCOMES),
    *("exploiter_wins", "exploiter_losses"),
)

_RESULT = re.compile(rf"({'|'.join([*OUTCOMES, RETURN, SUITE_SCORE])})(_as_\w+)?|{IN_A_WORLD}\d+")


def by_role(figure: str, role: str) -> str:
    return f"{figure}_as_{role}"


def roles_in(row: Iterable[str]) -> list[str]:
    prefix = by_role("wins", "")
    return [name.removeprefix(prefix) for name in row if name.startswith(prefix)]


def results_in(row: Iterable[str]) -> list[str]:
    """Return the columns that say how well a run plays."""
    return list(filter(_RESULT.fullmatch, row))


def is_a_share(column: str) -> bool:
    return not column.startswith(RETURN)


def label_column(name: str) -> str:
    """Return the column for a varied setting. `steps` already holds those that are done."""
    return "planned_steps" if name == "steps" else name


def as_label(value: Any) -> Any:
    """Return a varied value as one cell of a table, written as `--vary` takes it."""
    if not isinstance(value, tuple):
        return value
    return (" " if any(isinstance(each, str) for each in value) else "x").join(map(str, value))


def shown(label: Any) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label)


def filled_in(rows: Rows) -> list[dict[str, Any]]:
    """Return the rows with NaN in each column that only others have."""
    blank = dict.fromkeys((name for row in reversed(rows) for name in row), math.nan)
    return [{**blank, **row} for row in rows]
