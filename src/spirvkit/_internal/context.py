"""What a pass is given besides its module, and what a pass over several modules is given."""

from __future__ import annotations

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.hints import TYPE_CHECKING, Any, Final, NamedTuple
from spirvkit._internal.config.options import Options, moves_bindings
from spirvkit._internal.config.target import target_of
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.bindings import Origin
from spirvkit._internal.report.host import HostPlan
from spirvkit._internal.report.points import PointPlan
from spirvkit._internal.report.report import Report

if TYPE_CHECKING:
    from spirvkit._internal.report.samplings import Element, Sampling
    from spirvkit._internal.report.stages import StagePlan

WHOLE_LEVEL: Final = "O"  # in a list of passes, all that the level runs


class Context:
    """What a pass is asked to do, and where it says what it did."""

    def __init__(self, options: Options, report: Report, name: str = "") -> None:
        self.options = options
        self.target = target_of(options)
        self.report = report
        self.name = name  # of the module, in messages about several
        self.pipeline = ""  # its name, if the program has several
        self.host = HostPlan()  # shared with the other modules of the program
        self.origins: dict[tuple[int, int], Origin] = {}  # what feeds each binding that a pass has added
        self.samplings: dict[Sampling, None] = {}  # what the code takes for granted
        self.input: bytes | None = None  # the binary that was read, unless several were linked
        self.heap_buffers: set[Element] = set()  # those that the module reaches through the heap
        self.original: dict[str, Any] | None = None  # the interface of the input, if a host asks
        self.points: PointPlan | None = None  # if its pipeline now draws quads
        self.stages: StagePlan | None = None  # if some of its pipeline have become kernels
        self._obstacles: dict[tuple[str, str], Diagnostic] = {}

        passes = options.passes
        self.has_level = options.level != "O0" if passes is None else WHOLE_LEVEL in passes
        self.is_for_readers = self.target.is_text and passes is None and self.has_level  # worth tidying
        self.has_samplers = len(options.samplers) > 0 or options.sampler is not None
        self.may_share_heap = options.fit_limits or options.overlapping_buffers or bool(options.heap_buffers)
        self.is_for_size = options.level == "Os"
        self.follows_unroll_hints = not (self.target.has_unroll_hints or self.is_for_size)
        self.specializes = len(options.spec_constants) > 0 or bool(options.freeze_spec_constants)
        # `-O0` and chosen passes do only their own work.
        self.promises_legality = options.target_env is not None or (passes is None and self.has_level)
        self.is_in_pipeline = options.link_stages or moves_bindings(options)
        self.is_start = False  # of variants, which may be the stages of pipelines
        self.is_variant = False  # and so already optimized, but for its specialization constants

    def refuse(self, obstacle: Diagnostic) -> None:
        """The last check will refuse the module. Until then passes go on, and may find more."""
        self._obstacles.setdefault((obstacle.code, obstacle.message), obstacle)

    def differs(self, difference: Diagnostic) -> None:
        """The result will not be the input's. That is refused, unless the user allows it."""
        self.report.warn(difference)
        if difference.code not in self.options.allow:
            way_out = f"pass --allow {difference.code} to accept the difference"
            advice = way_out if difference.advice is None else f"{difference.advice}, or {way_out}"
            self.refuse(difference._replace(advice=advice))

    def obstacles(self) -> list[Diagnostic]:
        """Each at the first place where it was found. Those that no flag removes are the real causes."""
        return sorted(self._obstacles.values(), key=_ways_out)


def _ways_out(obstacle: Diagnostic) -> tuple[bool, bool]:
    advice = obstacle.advice or ""
    return "--" in advice, "--allow" in advice


# As a class statement, this would have the compiled module import `typing`.
Stage = NamedTuple("Stage", [("module", Module), ("context", Context)])  # noqa: UP014


class Program:
    """Modules that share one layout, and the plan for the host that runs them."""

    def __init__(self, stages: list[Stage], is_pipeline: bool) -> None:
        self.stages = stages
        self.host = HostPlan()
        for _, context in stages:
            for stage, (start, end) in context.host.push_ranges.items():  # a variant brings its start's
                self.host.widen_push_range(stage, start, end)
            context.host = self.host
            context.is_in_pipeline = context.is_in_pipeline or is_pipeline

    def pipelines(self) -> list[list[Stage]]:
        return by_pipeline(self.stages)


def by_pipeline(stages: list[Stage]) -> list[list[Stage]]:
    found: dict[str, list[Stage]] = {}
    for each in stages:
        found.setdefault(each.context.pipeline, []).append(each)
    return list(found.values())
