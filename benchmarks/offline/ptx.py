"""Reading a kernel's PTX as basic blocks, in an order in which diverged threads meet again."""

import itertools
import re
from typing import NamedTuple

_STATEMENT = re.compile(r"(?:@(!?%\w+)\s+)?([a-z][\w.:]*)\s*(.*)", re.S)
_OPERAND = re.compile(r"\{[^}]*\}|[^,\s][^,]*")


class Instruction(NamedTuple):
    guard: str | None  # a predicate register, after "!" if it must be false
    name: str
    options: list[str]
    operands: list[str]


class Block(NamedTuple):
    instructions: list[Instruction]
    jump: Instruction | None  # a `bra` or a `ret`
    successors: list[int]  # the jump's target, and then the block that follows if it is not taken


def basic_blocks(ptx: str) -> dict[int, Block]:
    """Each block comes after all that lead to it, and a loop's exit after all of its body."""
    body = re.sub(r"//.*|^\s*\.(?:loc|reg|local|pragma)\b.*", "", ptx, flags=re.M)
    body = body[body.index("{", body.index(".entry")) : body.rindex(";")]
    runs: list[list[Instruction]] = [[]]
    labels = {}
    for text in re.sub(r"^\s*[{}]\s*$", "", body, flags=re.M).replace(":\n", ":;").split(";"):
        if (text := text.strip()).endswith(":"):
            labels[text[:-1]] = len(runs)
            runs.append([])
        elif found := _STATEMENT.fullmatch(text):
            name, *options = found[2].split(".")
            runs[-1].append(Instruction(found[1], name, options, _OPERAND.findall(found[3])))
            runs += [[]] * (name in ("bra", "ret"))
        elif text:
            raise ValueError(f"this is not an instruction: {text}")
    blocks = []
    for number, run in enumerate(runs):
        jump = run.pop() if run and run[-1].name in ("bra", "ret") else None
        targets = [labels[jump.operands[0]]] if jump and jump.name == "bra" else []
        falls_through = (not jump or jump.guard) and number + 1 < len(runs)
        blocks.append(Block(run, jump, targets + [number + 1] * bool(falls_through)))
    return {number: blocks[number] for number in _in_order(blocks, _loop_depths(blocks))}


def with_block_numbers(ptx: str) -> str:
    """The same PTX, marked as if each basic block were a line of source, counting from 1."""
    lines = itertools.count(2)
    marked = re.sub(
        r"^(?:\$\w+:|\s*(?:@\S+\s+)?(?:bra|ret)\b.*;)",
        lambda start: f"{start[0]}\n.loc 1 {next(lines)} 0",
        re.sub(r"^\s*\.(?:loc|file)\b.*", "", ptx, flags=re.M),
        flags=re.M,
    )
    return marked + '\n.file 1 "blocks"\n'


def _in_order(blocks: list[Block], depths: list[int]) -> list[int]:
    """Reverse postorder. Of a block's successors, the one in more loops comes first."""
    finished, seen, path = [], {0}, [0]
    while path:
        if waiting := [each for each in blocks[path[-1]].successors if each not in seen]:
            path.append(min(waiting, key=depths.__getitem__))
            seen.add(path[-1])
        else:
            finished.append(path.pop())
    return finished[::-1]


def _loop_depths(blocks: list[Block]) -> list[int]:
    order = _in_order(blocks, [0] * len(blocks))
    sources = {to: [each for each in order if to in blocks[each].successors] for to in order}
    depths = [0] * len(blocks)
    for place, header in enumerate(order):
        waiting = [each for each in sources[header] if each in order[place:]]
        loop = {header} if waiting else set()
        while waiting:
            if (block := waiting.pop()) not in loop:
                loop.add(block)
                waiting += sources[block]
        for block in loop:
            depths[block] += 1
    return depths
