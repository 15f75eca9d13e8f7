"""Counting what a GPU does for a program, from the text of its optimised HLO."""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

_INSTRUCTION = re.compile(r"^\s+(?:ROOT )?%(\S+) = (.*?) ([a-z][\w-]*)\((.*?)\)(.*)$", re.M)
_ARRAY = re.compile(r"\b(?:pred|[a-z]+(\d+))\[([\d,]*)\]")
_LAUNCHES = "fusion", "custom-call", "sort", "copy", "copy-start"
_READS_PART = "gather", "dynamic-slice", "slice"
# The operand that holds the new values.
_WRITES_PART = {"dynamic-update-slice": 1, "scatter": 2}
_RENAMES = "bitcast", "reshape", "get-tuple-element"
_MOVES = (
    *(*_READS_PART, *_WRITES_PART, *_RENAMES, "parameter", "constant", "tuple", "broadcast"),
    *("transpose", "concatenate", "pad", "copy", "iota", "reverse", "custom-call"),
)


@dataclasses.dataclass(frozen=True)
class Counts:
    launches: int = 0  # kernels and copies
    bytes: int = 0  # that those read and write
    operations: int = 0  # on single elements, in XLA's own kernels; a product counts its results
    predicates: int = 0  # that the host must wait for

    def plus(self, other: "Counts", times: int = 1) -> "Counts":
        pairs = zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)
        return Counts(*(own + times * more for own, more in pairs))

    def for_each(self, matches: int) -> dict[str, int]:
        shared_out = {"bytes": self.bytes // matches, "operations": self.operations // matches}
        return dataclasses.asdict(self) | shared_out


class _Instruction(NamedTuple):
    opcode: str
    operands: list[str]
    elements: int
    bytes: int
    attributes: str


_Computation = Mapping[str, _Instruction]


def counts_in_loops(hlo: str) -> list[Counts]:
    """For each loop, the counts of one pass of its body, the counter's included.

    Of the loops within it, one of unknown length counts as one pass. Every branch counts as taken.
    """
    module = _computations(hlo)
    loops = (each for body in module.values() for each in body.values() if each.opcode == "while")
    return [_pass_of(module, loop) for loop in loops]


def _computations(hlo: str) -> dict[str, _Computation]:
    def instruction(kind: str, opcode: str, operands: str, attributes: str) -> _Instruction:
        arrays = [
            (math.prod(map(int, re.findall(r"\d+", shape))), int(bits or 8))
            for bits, shape in _ARRAY.findall(kind)
        ]
        size = sum(count * bits // 8 for count, bits in arrays)
        names = re.findall(r"%([\w.-]+)", operands)
        return _Instruction(opcode, names, sum(count for count, _ in arrays), size, attributes)

    bodies = re.findall(r"^(?:ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}$", hlo, re.M | re.S)
    return {
        name: {found[0]: instruction(*found[1:]) for found in _INSTRUCTION.findall(body)}
        for name, body in bodies
    }


def _callees(module: Mapping[str, _Computation], caller: _Instruction) -> list[_Computation]:
    found = re.findall(
        r"(?:calls|to_apply|body|_computations?)=(\{.*?\}|%[\w.-]+)", caller.attributes
    )
    return [module[name] for name in re.findall(r"%([\w.-]+)", " ".join(found))]


def _passes(loop: _Instruction) -> int | None:
    known = re.search(r'known_trip_count":\{"n":"(\d+)', loop.attributes)
    return int(known[1]) if known else None


def _pass_of(module: Mapping[str, _Computation], caller: _Instruction) -> Counts:
    waits = caller.opcode == "conditional" or (caller.opcode == "while" and not _passes(caller))
    total = Counts(predicates=int(waits))
    for body in _callees(module, caller):
        for each in body.values():
            if each.opcode == "fusion":
                total = total.plus(_of_a_fusion(*_callees(module, each)))
            elif each.opcode in _LAUNCHES:
                moved = each.bytes + sum(body[name].bytes for name in set(each.operands))
                total = total.plus(Counts(1, moved))
            elif each.opcode in ("call", "call-start", "async-start", "while", "conditional"):
                total = total.plus(_pass_of(module, each), _passes(each) or 1)
    return total


def _of_a_fusion(body: _Computation) -> Counts:
    """Count a fusion. An array of which it touches only some rows counts as those rows."""

    def source(name: str) -> str:
        return source(body[name].operands[0]) if body[name].opcode in _RENAMES else name

    read = dict.fromkeys((name for name, each in body.items() if each.opcode == "parameter"), 0)
    operations = 0
    for each in body.values():
        for place, name in enumerate(map(source, each.operands)):
            if name in read and each.opcode not in _RENAMES:
                whole = body[name].bytes
                is_indexed = place == 0 and each.opcode in (*_READS_PART, *_WRITES_PART)
                part = each.bytes * (each.opcode in _READS_PART) if is_indexed else whole
                read[name] = min(read[name] + part, whole)
        if each.opcode not in _MOVES:
            operations += (
                body[each.operands[0]].elements if each.opcode == "reduce" else each.elements
            )
    name, root = list(body.items())[-1]
    written = 0
    for result in root.operands if root.opcode == "tuple" else [name]:
        maker = body[source(result)]
        update = _WRITES_PART.get(maker.opcode)
        written += body[maker.operands[update] if update else result].bytes
    return Counts(1, sum(read.values()) + written, operations)
