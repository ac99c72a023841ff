"""Making the lowered stages of a pipeline agree on their bindings and on what passes between them."""

from __future__ import annotations

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Program, Stage
from spirvkit._internal.passes.webgpu.interface.varyings import match_varyings
from spirvkit._internal.passes.webgpu.resources.bindings import assign_together
from spirvkit._internal.report.bindings import DESCRIPTOR, origins_of
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import ExecutionModel


def agree_bindings(program: Program) -> bool:
    _check_abort_buffers([context.report for _, context in program.stages])
    return assign_together(program.stages)


def match_stages(program: Program) -> bool:
    return len([each for each in program.pipelines() if _match(each)]) > 0


def _match(stages: list[Stage]) -> bool:
    entries = [(module, each, context) for module, context in stages for each in module.entry_points]
    vertices = [
        (module, each, context) for module, each, context in entries if each.model == ExecutionModel.Vertex
    ]
    fragments = [each for _, each, _ in entries if each.model == ExecutionModel.Fragment]
    if len(vertices) != 1 or len(fragments) != 1:  # with more, it is not known which go together
        return False
    module, vertex, context = vertices[0]
    match_varyings(module, vertex, fragments[0], context.report)
    return True


def _check_abort_buffers(reports: list[Report]) -> None:
    """Each stage chose the binding of its buffer without seeing the others."""
    chosen = [(each.aborts["set"], each.aborts["binding"]) if each.aborts else None for each in reports]
    for report, own in zip(reports, chosen, strict=True):
        for origin in origins_of(report.bindings).values():
            slot = (origin.set, origin.binding)
            if origin.kind == DESCRIPTOR and slot != own and slot in chosen:
                raise UnsupportedError(
                    Diagnostic(
                        "abort-binding-taken",
                        f"one stage's abort buffer is at {origin.set}:{origin.binding}, which another uses",
                        "choose a free binding with --abort-binding",
                    )
                )
