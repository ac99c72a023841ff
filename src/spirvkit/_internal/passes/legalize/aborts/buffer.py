"""The `buffer` strategy: the first invocation to abort says where and why, in a storage buffer.

    Abort "panic" "no element %u" %i    =>    if (atomicAdd(abort.count, 1) == 0) {
                                                  abort.site = 0x5d1c22f0;
                                                  abort.words[0] = i;
                                              }
                                              return;

The report gets the table of sites, from which `report.aborts.trace` makes the message.
"""

from __future__ import annotations

import zlib
from typing import Final

from spirvkit._internal.analysis.descriptors import bind, resources, slot_of
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.options import Binding, Options
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, when
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.legalize.aborts.message import Message
from spirvkit._internal.passes.legalize.aborts.records import declare_buffer, shapes_of, word_count, words_of
from spirvkit._internal.report.aborts import HEADER_WORDS
from spirvkit._internal.report.report import AbortTable, Site
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import ExecutionModel

_BEFORE_RASTERIZATION: Final = (
    ExecutionModel.Vertex,
    ExecutionModel.TessellationControl,
    ExecutionModel.TessellationEvaluation,
    ExecutionModel.Geometry,
)


def record_in_buffer(module: Module, messages: list[Message], context: Context) -> None:
    if not messages:
        return
    for entry_point in dict.fromkeys([message.entry_point for message in messages]):
        _check_stage(entry_point, context)
    descriptor_set, binding = _choose_binding(module, context.options)
    capacity = max(1, *[word_count(message.arguments) for message in messages])
    buffer = declare_buffer(module, "abort_record", ["count", "site"], capacity)
    bind(buffer, (descriptor_set, binding))
    sites: dict[int, Site] = {}
    for message in messages:
        _record(message, buffer, _enter_site(sites, message))
    size = 4 * (HEADER_WORDS + capacity)
    context.report.aborts = AbortTable(
        set=descriptor_set, binding=binding, size=size, sites=list(sites.values())
    )


def _check_stage(entry_point: EntryPoint, context: Context) -> None:
    if entry_point.model in _BEFORE_RASTERIZATION:
        if not context.target.has_vertex_stores:
            raise UnsupportedError(
                Diagnostic(
                    "abort-in-vertex-shader",
                    f"{entry_point.name!r} cannot record its aborts, since WebGPU lets no vertex shader "
                    "write a buffer",
                    "use --abort-strategy return for it",
                )
            )
        feature = "vertexPipelineStoresAndAtomics"
    elif entry_point.model == ExecutionModel.Fragment and not context.target.has_fragment_stores:
        feature = "fragmentStoresAndAtomics"
    else:
        return
    context.report.warn(
        Diagnostic(
            "abort-needs-feature",
            f"to record its aborts, {entry_point.name!r} needs the device feature {feature}",
        )
    )


def _choose_binding(module: Module, options: Options) -> Binding:
    """By default, the one after the highest in set 0."""
    used = {slot_of(each) for each in resources(module)}
    used.update([each for each in (options.push_constant_binding, options.draw_parameters_binding) if each])
    wanted = options.abort_binding
    if wanted is None:
        return 0, 1 + max([-1] + [binding for descriptor_set, binding in used if descriptor_set == 0])
    if wanted in used:
        descriptor_set, binding = wanted
        raise UnsupportedError(
            Diagnostic(
                "abort-binding-taken",
                f"set {descriptor_set} binding {binding} is taken",
                "choose another --abort-binding",
            )
        )
    return wanted


def _enter_site(sites: dict[int, Site], message: Message) -> int:
    """Ids are hashes, so that modules can share a buffer and another module's report is noticed."""
    arguments = shapes_of(message.arguments)
    number = zlib.crc32(message.format.encode("utf-8", "surrogateescape"))
    while True:
        site = Site(id=number, format=message.format, arguments=arguments)
        if sites.setdefault(number, site) == site:
            return number
        number = (number + 1) & 0xFFFFFFFF


def _record(message: Message, buffer: Instruction, site: int) -> None:
    code = Code(message.builder)
    record = code.place(buffer)
    with when(record["count"].atomic(op.AtomicIAdd, 1) == 0):
        record["site"].store(site)
        for position, word in enumerate(words_of(code, message.arguments)):
            record["words"][position].store(word)
    code.ret()
