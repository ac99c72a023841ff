"""The plan for a pipeline whose geometry, tessellation, task or mesh shaders have become compute kernels."""

from __future__ import annotations

from spirvkit._internal.base.hints import Any, Final, NamedTuple
from spirvkit._internal.ir.module import EntryPoint
from spirvkit._internal.report.report import Report, Site

# How the vertices of a draw make primitives.
LIST: Final = 0
STRIP: Final = 1
FAN: Final = 2

# The buffer of commands, in words: a row for each job of the current draw, and then the draws of the pass.
JOB_WORDS: Final = 8
JOBS: Final = 8
FIRST_DRAW: Final = JOB_WORDS * JOBS
DRAW_WORDS: Final = 5


class Step(NamedTuple):
    """One dispatch. A planner has no `job`, and is one workgroup."""

    module: int  # its position in the pipeline
    entry_point: EntryPoint
    job: int | None = None


class StagePlan:
    """The stages of one pipeline share it. docs/report.md says what a host does with it."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.primitive: dict[str, str] = {}
        self.has_quads = False  # in place of points
        self.topologies: dict[str, int] = {}
        self.vertices: dict[str, Any] | None = None
        self.has_layers = False
        self.has_viewports = False
        self.drawn_with: list[EntryPoint] = []  # the vertex and the fragment shader
        self.printf_sites: list[Site] = []  # of all its modules, which print to one buffer


def has_stage_plan(report: Report) -> bool:
    """A stored report may lack the key."""
    return report.webgpu is not None and report.webgpu.get("stages") is not None
