"""Making the lowered stages of a pipeline agree on their bindings and on what passes between them."""

from __future__ import annotations

from spirvkit._internal.binary.reader import read
from spirvkit._internal.binary.writer import write
from spirvkit._internal.context import Context
from spirvkit._internal.errors import UnsupportedError, UsageError
from spirvkit._internal.options import Options
from spirvkit._internal.report.bindings import DESCRIPTOR, origins_of
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import ExecutionModel
from spirvkit._internal.webgpu.resources.bindings import assign_together
from spirvkit._internal.webgpu.stages.varyings import match_varyings


def agree_stages(lowered: list[tuple[bytes, Report]], options: Options) -> list[bytes]:
    """The modules with one binding assignment, in the same order. Their reports are brought up to date."""
    if options.target_env != "webgpu":
        raise UsageError("--pipeline applies only to the target webgpu")
    if not lowered:
        return []
    _check_abort_buffers([report for _, report in lowered])
    stages = [(read(data), Context(options, report)) for data, report in lowered]
    for _, context in stages:
        context.origins = origins_of(context.report.bindings)
    assign_together(stages)

    entries = [(module, each, context) for module, context in stages for each in module.entry_points]
    vertices = [
        (module, each, context) for module, each, context in entries if each.model == ExecutionModel.Vertex
    ]
    fragments = [each for _, each, _ in entries if each.model == ExecutionModel.Fragment]
    if len(vertices) == 1 and len(fragments) == 1:  # with more, it is not known which go together
        module, vertex, context = vertices[0]
        match_varyings(module, vertex, fragments[0], context.report)

    outputs = [write(module) for module, _ in stages]
    for data, (_, context) in zip(outputs, stages, strict=True):
        context.report.output_bytes = len(data)
    return outputs


def _check_abort_buffers(reports: list[Report]) -> None:
    """Each stage chose the binding of its buffer without seeing the others."""
    chosen = [each.aborts and (each.aborts["set"], each.aborts["binding"]) for each in reports]
    for report, own in zip(reports, chosen, strict=True):
        for origin in origins_of(report.bindings).values():
            slot = (origin.set, origin.binding)
            if origin.kind == DESCRIPTOR and slot != own and slot in chosen:
                raise UnsupportedError(
                    f"one stage's abort buffer is at {origin.set}:{origin.binding}, which another uses; "
                    "choose a free binding with --abort-binding"
                )
