"""The plan for the host: what it must do, beyond binding what it bound before, to run a program."""

from __future__ import annotations

from spirvkit._internal.base.hints import TYPE_CHECKING, Final, NamedTuple
from spirvkit._internal.report.bindings import DRAW_PARAMETERS, POINTS, STAGE_DRAW, STAGE_TARGET, VIEW_INDEX

if TYPE_CHECKING:
    from spirvkit._internal.report.samplings import Element

_WORD: Final = 4
HEAP_ALIGNMENT: Final = 16  # of its size, and of each buffer in it
HEAP_ROW_SIZE: Final = 2 * _WORD  # the offset and the size of a buffer


class HostValue(NamedTuple):
    """A number that the host supplies. `kind` names the uniform buffer that has it."""

    kind: str
    name: str
    type: str = "u32"  # or i32, or f32


# Those of one kind lie in this order. Hosts rely on the offsets, so add to a kind only at its end.
HOST_VALUES: Final = (
    HostValue(DRAW_PARAMETERS, "base_vertex"),
    HostValue(DRAW_PARAMETERS, "base_instance"),
    HostValue(DRAW_PARAMETERS, "draw_index"),
    HostValue(VIEW_INDEX, "view_index"),
    HostValue(POINTS, "first_element"),
    HostValue(POINTS, "vertex_offset"),
    HostValue(POINTS, "viewport_width", "f32"),
    HostValue(POINTS, "viewport_height", "f32"),
    *[HostValue(STAGE_DRAW, f"draw_{x}") for x in ("count", "instances", "first", "vertex_offset")],
    *[HostValue(STAGE_DRAW, x) for x in ("draw_first_instance", "draw_number", "topology", "patch_size")],
    *[HostValue(STAGE_DRAW, f"groups_{axis}") for axis in "xyz"],
    HostValue(STAGE_TARGET, "layer"),
    HostValue(STAGE_TARGET, "viewport_index"),
)


def values_of(kind: str) -> list[HostValue]:
    return [each for each in HOST_VALUES if each.kind == kind]


class HostPlan:
    """All modules of a program share one."""

    def __init__(self) -> None:
        self.values: dict[HostValue, int] = {}  # that some module reads, with their offsets in bytes
        self.push_ranges: dict[int, tuple[int, int]] = {}  # on Vulkan: the start and the end, by stage bit
        # What any module does, by Vulkan's set and binding. Known only if the modules share a layout.
        self.written: set[tuple[int, int]] = set()
        self.read_images: set[tuple[int, int]] = set()
        self.images_in_buffers: set[tuple[int, int]] = set()
        self.heap_rows: dict[Element, int] = {}  # of the buffers that live in the heap, in its table
        self._rows: dict[int, dict[tuple[Element, Element], int]] = {}  # of each set's table of samplers

    def widen_push_range(self, stage: int, start: int, end: int) -> None:
        earlier = self.push_ranges.get(stage, (start, end))
        self.push_ranges[stage] = (min(start, earlier[0]), max(end, earlier[1]))

    def row_for(self, sampler: Element, texture: Element) -> int:
        rows = self._rows.setdefault(texture[0], {})
        return rows.setdefault((sampler, texture), len(rows))

    def ask_for(self, name: str) -> HostValue:
        (value,) = [each for each in HOST_VALUES if each.name == name]
        self.values[value] = _WORD * values_of(value.kind).index(value)
        return value
