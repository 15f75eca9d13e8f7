"""An order of operations that keeps few values alive, since a thread has only 255 registers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

_FEW_USES = 3


def schedule(roots: Iterable[Any], needs: Callable[[Any], Sequence[Any]]) -> list[Any]:
    """Return `roots` and all that they need, each after what it needs.

    The order is depth first, but a value's last few uses are brought forward as soon as they can
    all be done. Two sums over the same pairs then advance together, and no pair has to be kept.
    """
    order = _depth_first(roots, needs)
    users: dict[Any, dict[Any, None]] = defaultdict(dict)
    for step, operands in order.items():
        for operand in operands:
            users[operand][step] = None
    missing = {step: len(operands) for step, operands in order.items()}
    done: dict[Any, None] = {}
    for first in order:
        waiting = [first]
        while waiting:
            if (step := waiting.pop()) in done:
                continue
            done[step] = None
            for operand in order[step]:
                del users[operand][step]
            touched = list(order[step])
            for user in users[step]:
                missing[user] -= 1
                if not missing[user]:
                    touched += order[user]
            for value in touched:
                if len(users[value]) <= _FEW_USES and not any(map(missing.get, users[value])):
                    waiting += users[value]
    return list(done)


def _depth_first(roots: Iterable[Any], needs: Callable[[Any], Sequence[Any]]) -> dict[Any, Any]:
    """Return each step with its distinct operands. A chain can be too long for recursion."""
    order: dict[Any, Any] = {}
    operands: dict[Any, Any] = {}
    waiting = list(roots)[::-1]
    while waiting:
        if (step := waiting[-1]) in operands:
            order.setdefault(waiting.pop(), operands[step])
        else:
            operands[step] = list(dict.fromkeys(needs(step)))
            waiting += [each for each in reversed(operands[step]) if each not in order]
    return order
