"""`--validate`: asking spirv-val about the input and the output, and finding who is at fault.

spirv-val only judges here. It never transforms.
"""

import re
import shutil
import subprocess
from typing import Final

from spirvkit._internal.analysis.census import Census
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import Error, InternalError, InvalidModuleError, UsageError
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.driver import plan
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.snapshots import completed
from spirvkit._internal.driver.steps import Mark
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.words import instruction_end, unpack
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.registry import PASSES
from spirvkit._internal.spec import grammar

_ANY_LAYOUT: Final = ("--scalar-block-layout", "--workgroup-scalar-block-layout")
_COMPLAINT: Final = re.compile(r"error: (?:line )?(\d+): (.*)", re.DOTALL)
_NAMED_ID: Final = re.compile(r"(\d+)\[%([^\]]*)\]")


class Validating(Observer):
    """`original` is what the module was read from, or None if it was linked."""

    def __init__(self, original: bytes | None, options: Options) -> None:
        if shutil.which("spirv-val") is None:
            raise UsageError(
                "--validate needs spirv-val on PATH; it comes with the Vulkan SDK, and as the package "
                "spirv-tools of most systems"
            )
        self._options = options
        self._original = original
        self._steps: list[tuple[str, bytes]] = []
        self._is_prepared = False
        self._is_raw = False  # it needed preparing, and so was not meant to be valid

    def at_mark(self, mark: Mark, module: Module, context: Context) -> None:
        if mark is not plan.PREPARED:
            return
        self._is_prepared = True
        original = self._original = self._original or write(module)
        census = Census(module)
        self._is_raw = self._is_raw or any(PASSES[each].applies_to(census) for each in plan.REMEDIES.split())
        fault = _complaint(original, ["--before-hlsl-legalization", *_ANY_LAYOUT])
        if fault is not None and not self._is_raw:
            raise InvalidModuleError(_blaming("the input is invalid", fault))

    def after_pass(self, name: str, changed: bool, module: Module, context: Context) -> None:
        if changed and self._is_prepared:
            self._steps.append((name, write(module)))
        elif changed:
            self._is_raw = True

    def at_end(self, module: Module, context: Context) -> None:
        # What is lowered for WGSL need not be Vulkan's SPIR-V, but must be SPIR-V.
        flags = list(_ANY_LAYOUT) if context.target.is_text else _flags(self._options)
        fault = _complaint(write(module), flags)
        if fault is None:
            return
        culprit = self._culprit(fault, flags)
        if culprit is None:
            raise InvalidModuleError(_blaming("the input is at fault, and no pass mends that", fault))
        raise InternalError(_blaming(f"a fault in spirvkit: {culprit} left an invalid module", fault))

    def _culprit(self, fault: Diagnostic, flags: list[str]) -> str | None:
        """What came after the last module without this fault. None if the input has it too."""
        culprit = "writing"
        for name, step in reversed([("", self._original or b""), *self._steps]):
            whole = completed(step, self._options) if name else step
            earlier = _complaint(whole, flags)
            if earlier is None or gist(earlier) != gist(fault):
                # An input may hide this fault behind another, such as its version.
                is_inherited = _complaint(whole, list(_ANY_LAYOUT)) is not None and not name
                return None if is_inherited else culprit
            culprit = f"the pass {name}"
        return None


def _flags(options: Options) -> list[str]:
    if options.target_env is None:
        return list(_ANY_LAYOUT)
    wishes = {
        "--uniform-buffer-standard-layout": options.uniform_buffer_standard_layout
        or "uniform_buffer_standard_layout" in options.features,
        "--scalar-block-layout": options.scalar_block_layout,
        "--workgroup-scalar-block-layout": options.scalar_block_layout,
    }
    environment = "vulkan1.1" if options.target_env == "webgpu" else options.target_env
    return ["--target-env", environment, *[flag for flag, is_wanted in wishes.items() if is_wanted]]


def _complaint(binary: bytes, flags: list[str]) -> Diagnostic | None:
    done = subprocess.run(["spirv-val", *flags, "-"], input=binary, capture_output=True, check=False)
    if done.returncode == 0:
        return None
    said = (done.stderr + done.stdout).decode(errors="replace")
    found = _COMPLAINT.search(said)
    if found is None:
        raise Error(f"spirv-val failed with status {done.returncode}: {' '.join(said.split())}")
    message = _NAMED_ID.sub(r"%\2", " ".join(found[2].partition("\n  ")[0].split()))
    return diagnose("spirv-val", _instruction_at(binary, int(found[1])), message)


def _instruction_at(binary: bytes, number: int) -> Instruction | None:
    """spirv-val counts instructions from 1. Those without a result are told apart by their order."""
    try:
        module, words = read(binary), unpack(binary)
    except Error:
        return None
    starts = [grammar.HEADER_WORDS]
    while len(starts) < number and instruction_end(words, starts[-1]) < len(words):
        starts.append(instruction_end(words, starts[-1]))
    opcode = words[starts[-1]] & 0xFFFF
    form = grammar.form(opcode)
    code = [each for function in module.functions for each in [function, *function.instructions()]]
    if form.has_result:
        result_id = words[starts[-1] + 1 + form.has_type]
        return next((each for each in code + module.globals if each.id == result_id), None)
    earlier = sum([words[start] & 0xFFFF == opcode for start in starts[:-1]])
    return next(iter([each for each in code if each.op == opcode][earlier:]), None)


def gist(fault: Diagnostic) -> str:
    """Without the ids and numbers, which change from one form of a module to the next."""
    return re.sub(r"%\w+|\d+", "", fault.message)


def _blaming(verdict: str, fault: Diagnostic) -> Diagnostic:
    return fault._replace(message=f"{verdict}: spirv-val says: {fault.message}")
