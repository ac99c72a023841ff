"""Report the descriptor set layouts and push constant ranges that serve all stages of a Vulkan pipeline."""

from __future__ import annotations

from typing import Any, Final

from spirvkit._internal.analysis.layout import round_up
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.context import Context, Program
from spirvkit._internal.ir.module import Module
from spirvkit._internal.reflection.describe import reflect
from spirvkit._internal.reflection.records import Descriptor, Reflection
from spirvkit._internal.report.bindings import check_set_number

# VkShaderStageFlagBits
_STAGE_BITS: Final = {
    name: 1 << bit
    for bit, name in enumerate(
        [
            *("vertex", "tessellation-control", "tessellation-evaluation", "geometry", "fragment", "compute"),
            *("task", "mesh", "ray-generation", "any-hit", "closest-hit", "miss", "intersection", "callable"),
        ]
    )
}
_COMBINABLE: Final = {"sampler", "sampled-image", "combined-image-sampler"}
_WORD: Final = 4


def note_push_ranges(module: Module, context: Context) -> bool:
    """Before any code goes, since the host pushes the same bytes to the same stages afterwards."""
    _widen_ranges(reflect(module), context)
    return False


def _widen_ranges(reflection: Reflection, context: Context) -> None:
    for entry_point in reflection.entry_points:
        if entry_point.push_constants is not None:
            stage, block = _STAGE_BITS.get(entry_point.stage, 0), entry_point.push_constants.type
            start, end = min([each.offset or 0 for each in block.members], default=0), block.size or 0
            context.host.widen_push_range(stage, start - start % _WORD, round_up(end, _WORD))


def describe_layouts(program: Program) -> bool:
    stages = program.stages
    uses: dict[tuple[int, int], list[tuple[Descriptor, int]]] = {}
    kinds: dict[tuple[int, int], set[str]] = {}  # as which code uses each binding
    spans = program.host.push_ranges
    for module, context in stages:
        reflection = reflect(module)
        _widen_ranges(reflection, context)
        used = {each for entry_point in reflection.entry_points for each in entry_point.descriptors}
        for each in used:
            kinds.setdefault((each.set, each.binding), set()).add(each.kind)
        by_stage: dict[int, set[Descriptor]] = {}
        for entry_point in reflection.entry_points:
            by_stage.setdefault(_STAGE_BITS.get(entry_point.stage, 0), set()).update(entry_point.descriptors)
        for stage, own in by_stage.items():
            for each in reflection.descriptors:
                if each in own or each not in used:
                    uses.setdefault((each.set, each.binding), []).append((each, stage))
    check_set_number(max(uses, default=(0, 0))[0])
    sets: list[dict[str, Any]] = [
        {"bindings": []} for _ in range(max([slot[0] + 1 for slot in uses], default=0))
    ]
    for slot in sorted(uses):
        needed = kinds.get(slot) or {each.kind for each, _ in uses[slot]}
        sets[slot[0]]["bindings"].append(_binding(uses[slot], needed))
        if slot in kinds and len(needed) > 1 and not needed <= _COMBINABLE:
            message = f"no layout serves {slot[0]}:{slot[1]} both as {' and as '.join(sorted(needed))}"
            for _, context in stages:
                context.differs(
                    Diagnostic("binding-types-differ", message, "use --move-binding on one stage")
                )
    ranges = [
        {
            "stageFlags": sum([stage for stage in spans if spans[stage] == (start, end)]),
            "offset": start,
            "size": end - start,
        }
        for start, end in sorted(set(spans.values()))
    ]
    for _, context in stages:
        context.report.vulkan = {"setLayouts": sets, "pushConstantRanges": ranges}
    return False


def _binding(uses: list[tuple[Descriptor, int]], kinds: set[str]) -> dict[str, Any]:
    """The count is None for an unsized array."""
    first = next(each for each, _ in uses if each.kind in kinds)
    kind = "combined-image-sampler" if len(kinds) > 1 and kinds <= _COMBINABLE else first.kind
    counts = [each.count for each, _ in uses if each.count is not None]
    name = kind.upper().replace("-", "_") + ("_KHR" if kind == "acceleration-structure" else "")
    return {
        "binding": first.binding,
        "descriptorType": f"VK_DESCRIPTOR_TYPE_{name}",
        "descriptorCount": max(counts) if len(counts) == len(uses) else None,
        "stageFlags": sum({stage for _, stage in uses}),
    }
