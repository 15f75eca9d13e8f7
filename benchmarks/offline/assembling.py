"""What ptxas makes of a kernel: its registers, and the instructions and spills of each block."""

import collections
import importlib.metadata
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.offline.ptx import with_block_numbers


class MachineCode(NamedTuple):
    registers: int
    instructions: collections.Counter[int]  # by the number of the basic block in the PTX
    spilled_bytes: collections.Counter[int]  # stored to the stack and loaded from it, likewise


def assembled(ptx: str) -> MachineCode:
    # Mosaic asks for the newest PTX that the machine knows, but needs nothing from it.
    ptx = re.sub(r"^\.version .*", ".version 8.7", with_block_numbers(ptx), flags=re.M)
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_text(ptx)
        options = "--gpu-name=sm_90a", "--generate-line-info", "--verbose", "-o", binary
        report = _run("nvidia-cuda-nvcc-cu12", "ptxas", *options, source).stderr
        listing = _run("nvidia-cuda-nvdisasm", "nvdisasm", "-c", "--print-line-info", binary).stdout
    (registers,) = re.findall(r"Used (\d+) registers", report)
    code, block = MachineCode(int(registers), collections.Counter(), collections.Counter()), 0
    for line, opcode in re.findall(
        r"## File .* line (\d+)|/\*\w+\*/\s+(?:@\S+\s+)?([\w.]+)", listing
    ):
        block = int(line) - 1 if line else block
        code.instructions[block] += bool(opcode)
        if opcode.startswith(("STL", "LDL")):
            code.spilled_bytes[block] += 16 if ".128" in opcode else 8 if ".64" in opcode else 4
    return code


def _run(package: str, program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    (path,) = (each for each in importlib.metadata.files(package) or () if each.name == program)
    command = [str(each) for each in (path.locate(), *arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)
