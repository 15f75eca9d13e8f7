"""Running a kernel's PTX in NumPy, to check what the GPU's compiler made and count its work.

It knows what our kernels use: threads that share no memory. An access that is out of bounds or
misaligned raises an error, and so does reading a register that was never written.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from benchmarks.offline.instructions import TYPES, meaning
from benchmarks.offline.ptx import Instruction, basic_blocks
from rktbtl_jax.speed.kernels.mosaic import THREADS

_WARP, _SECTOR = 32, 8  # threads
_GAP = 256  # between buffers, which are aligned to as much
_ENDED = np.iinfo(np.int32).max
# Mosaic begins every kernel with these, and ours never read their results.
_UNUSED = "fence", "bar", "elect", "shfl"


class Activity(NamedTuple):
    """How often each basic block ran, by its number."""

    warps: Counter[int]  # on average for each warp, which runs it if any of its threads does
    sectors: Counter[int]  # likewise for 8 threads, whose words of the stack move together


def emulate(ptx: str, matches: int, buffers: Mapping[str, Any]) -> tuple[dict[str, Any], Activity]:
    """Return the buffers, by the name of their parameter, after the kernel has run."""
    threads, blocks = _Threads(ptx, matches, buffers), basic_blocks(ptx)
    places, numbers = {number: place for place, number in enumerate(blocks)}, list(blocks)
    next_place, activity = np.zeros(threads.count, np.int32), Activity(Counter(), Counter())
    with np.errstate(all="ignore"):
        while (place := next_place.min()) != _ENDED:
            (instructions, jump, successors), here = blocks[numbers[place]], next_place == place
            for instruction in instructions:
                threads.run(instruction, threads.guarded(instruction, here))
            for counter, size in zip(activity, (_WARP, _SECTOR), strict=True):
                counter[numbers[place]] += here.reshape(-1, size).any(1).sum() / -(-matches // size)
            next_place[here] = places[successors[-1]] if successors else _ENDED
            if jump:
                target = places[successors[0]] if jump.name == "bra" else _ENDED
                next_place[threads.guarded(jump, here)] = target
    return {name: threads.buffer(name, each) for name, each in buffers.items()}, activity


class _Threads:
    """All threads' registers and memory. A register holds an array of raw bits."""

    def __init__(self, ptx: str, matches: int, buffers: Mapping[str, Any]) -> None:
        self.count = -(-matches // THREADS) * THREADS
        thread = np.arange(self.count, dtype=np.uint32)
        self._registers: dict[str, Any] = {
            "%tid.x": thread % THREADS,
            "%ctaid.x": thread // THREADS,
        }
        self._carry = np.zeros(self.count, np.uint64)
        contents = {name: each.tobytes() for name, each in buffers.items()}
        for name, table in re.findall(r"^\.global .* \.b8 (\w+)\[\d+\] = \{(.*)\}", ptx, re.M):
            contents[name] = bytes(map(int, table.split(",")))
        stacks = {name: int(size) for name, size in re.findall(r"\.local .*\s(\w+)\[(\d+)\]", ptx)}
        contents |= {name: bytes(size * self.count) for name, size in stacks.items()}
        memory, valid = bytearray(), bytearray()
        for name, content in contents.items():
            gap = bytes(_GAP + -len(memory) % _GAP)
            start = len(memory) + len(gap)
            self._registers[name] = start + thread.astype(np.uint64) * stacks.get(name, 0)
            memory += gap + content
            valid += gap + b"\1" * len(content)
        self._memory, self._is_valid = np.frombuffer(memory, np.uint8), np.frombuffer(valid, bool)

    def buffer(self, name: str, like: Any) -> Any:
        content = self._memory[self._registers[name][0] :][: like.nbytes]
        return content.view(like.dtype).reshape(like.shape)

    def guarded(self, instruction: Instruction, active: Any) -> Any:
        if not (guard := instruction.guard):
            return active
        return active & self._read(guard, TYPES["pred"])

    def run(self, instruction: Instruction, active: Any) -> None:
        _, name, options, operands = instruction
        if name in _UNUSED:
            return
        if name in ("ld", "st"):
            self._access(instruction, active)
        elif name == "mov" and "{" in operands[0] + operands[1]:
            self._repack(operands[0], operands[1], TYPES[options[-1]], active)
        elif name == "madc" or "cc" in options:
            a, b, c = (self._read(each, TYPES["u32"]).astype(np.uint64) for each in operands[1:])
            half = a * b >> 32 if options[0] == "hi" else a * b & 0xFFFFFFFF
            total = half + c + self._carry * (name == "madc")
            self._carry = total >> 32
            self._write(operands[0], total.astype(np.uint32), active)
        else:
            function, kinds, kind = meaning(name, options)
            result = function(*map(self._read, operands[1:], kinds))
            self._write(operands[0], result.astype(kind, copy=False), active)

    def _read(self, operand: str, kind: Any) -> Any:
        if operand.startswith("!"):
            return ~self._read(operand[1:], kind)
        if (value := self._registers.get(operand)) is None:
            is_float = operand[:2] in ("0f", "0d")
            bits = int(operand[2:], 16) if is_float else int(operand.rstrip("U"), 0)
            value = self._registers[operand] = np.full(self.count, bits % 2**64, np.uint64)
        if kind == TYPES["pred"]:
            return value.astype(bool, copy=False)
        return value.astype(f"u{kind.itemsize}", copy=False).view(kind)

    def _write(self, register: str, value: Any, active: Any) -> None:
        # A narrow integer is widened by its own sign to fill a register.
        value = value.astype(np.int64) if value.dtype.kind == "i" and value.itemsize < 4 else value
        bits = value if value.dtype == bool else value.view(f"u{value.itemsize}")
        old = self._registers.get(register)
        self._registers[register] = bits if old is None else np.where(active, bits, old)

    def _repack(self, target: str, source: str, kind: Any, active: Any) -> None:
        parts = re.findall(r"[^{}, ]+", target if "{" in target else source)
        part = np.dtype(f"u{kind.itemsize // len(parts)}")
        if "{" in source:
            whole = np.stack([self._read(each, part) for each in parts], 1).view(kind)
            self._write(target, whole[:, 0], active)
        else:
            for each, value in zip(
                parts, self._read(source, kind)[:, None].view(part).T, strict=True
            ):
                self._write(each, value.copy(), active)

    def _access(self, instruction: Instruction, active: Any) -> None:
        _, name, options, operands = instruction
        values, place = operands if name == "ld" else operands[::-1]
        base, _, offset = place.strip("[]").partition("+")
        if options[0].startswith("param"):
            self._write(values, self._registers[base], active)
            return
        registers, kind = re.findall(r"[^{}, ]+", values), TYPES[options[-1]]
        size = len(registers) * kind.itemsize
        addresses = self._registers[base][active].astype(np.int64) + int(offset or 0)
        places = addresses[:, None] + np.arange(size)
        if (addresses % size).any() or not self._is_valid[places].all():
            raise IndexError(f"misaligned or out of bounds: {instruction}")
        if name == "st":
            stored = np.stack([self._read(each, kind)[active] for each in registers], 1)
            self._memory[places] = stored.view(np.uint8)
            return
        loaded = np.zeros((len(registers), self.count), kind)
        loaded[:, active] = self._memory[places].view(kind).T
        for register, value in zip(registers, loaded, strict=True):
            self._write(register, value, active)
