"""Have each `DebugPrintf` append a record to a storage buffer, from which the host prints it.

Those that cannot be recorded stay, to be dropped with a warning.

    debugPrintfEXT("%u", i);     =>     at = reserve_record(2);
                                        if (at != NO_ROOM) { log.words[at] = site;  log.words[at + 1] = i; }
"""

from __future__ import annotations

from functools import partial
from typing import Final

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Helper, Value, replace, when
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.legalize.aborts.records import declare_buffer, shapes_of, words_of
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.report.bindings import PRINTF, Origin
from spirvkit._internal.report.report import Site
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import ExecutionMode, ExecutionModel

_NO_ROOM: Final = 0xFFFFFFFF


def record_printfs(module: Module, context: Context) -> bool:
    mute = [each.function for each in module.entry_points if not _may_write(each)]
    silent = {each for function in reachable_functions(mute) for each in function.instructions()}
    printfs = [
        each
        for each in find(module, frozenset([op.DebugPrintf]))
        if each not in silent and all(map(_can_record, each.operands[1:]))
    ]
    if not printfs:
        return False
    slots = Slots(module, context)
    log = declare_buffer(module, "printf_log", ["used", "lost"], None)
    slots.place(log, Origin(PRINTF))
    reserve = Helper("reserve_record", partial(_reserve, log))
    sites: list[Site] = [] if context.stages is None else context.stages.printf_sites

    def record(code: Code, printf: Instruction) -> Instruction:
        text, *values = printf.operands
        sites.append(Site(id=len(sites) + 1, format=text.text, arguments=shapes_of(values)))
        words = [code.value(len(sites)), *words_of(code, values)]
        start = reserve(code, size=code.value(len(words)))
        with when(start != _NO_ROOM):
            for position, word in enumerate(words):
                code.place(log)["words"][start + position if position else start].store(word)
        return Instruction(op.Nop, NO_TYPE, [])

    replace(module, printfs, record)
    context.report.printf = {"sites": sites}
    return True


def _may_write(entry_point: EntryPoint) -> bool:
    """A write makes WebGPU test depth late, so that fragments would print which Vulkan never shades."""
    modes = [each.kind for each in entry_point.function.execution_modes]
    return entry_point.model != ExecutionModel.Vertex and ExecutionMode.EarlyFragmentTests not in modes


def _can_record(value: Instruction) -> bool:
    """WebGPU has no doubles, and a module that only prints them should not be refused for that."""
    scalar = types.scalar_of(value.type)
    return types.is_scalar(scalar) and not (scalar.op == op.TypeFloat and scalar.width > 32)


def _reserve(log: Instruction, code: Code, size: Value) -> Value:
    """Once a record is lost, `used` stops growing, so that it cannot wrap around."""
    place = code.place(log)
    with when(place["lost"].atomic(op.AtomicLoad) == 0):
        start = place["used"].atomic(op.AtomicIAdd, size)
        with when(start + size <= place["words"].length()):
            code.ret(start)
    place["lost"].atomic(op.AtomicIAdd, 1)
    return code.value(_NO_ROOM)
