"""The binding map: what the host must bind where, once a module has been lowered for WebGPU."""

from __future__ import annotations

from collections.abc import Iterable

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError, UsageError
from spirvkit._internal.base.hints import Any, Final, NotRequired, TypedDict

DESCRIPTOR: Final = "descriptor"
PUSH_CONSTANTS: Final = "push-constants"
DRAW_PARAMETERS: Final = "draw-parameters"
VIEW_INDEX: Final = "view-index"
PRINTF: Final = "printf"
POINTS: Final = "points"
VERTEX_LAYOUT: Final = "vertex-layout"
VERTEX_BUFFER: Final = "vertex-buffer"  # of which `element` tells several apart
STAGE_DRAW: Final = "stage-draw"
STAGE_TARGET: Final = "stage-target"
SCRATCH: Final = "scratch"
SCRATCH_RESULTS: Final = "scratch-results"  # the same buffer, for reading
COMMANDS: Final = "commands"
COMMAND_JOBS: Final = "command-jobs"  # the start of the same buffer, as a uniform one
OVERFLOW: Final = "overflow"
SAMPLER_STATES: Final = "sampler-states"  # the table of one set's dynamic samplers
HEAP: Final = "heap"
HEAP_RANGES: Final = "heap-ranges"  # the table of the buffers that live in the heap
LAYERS: Final = "layers"  # an emulation: one texture for a whole array
SHARED_SAMPLER: Final = "shared-sampler"  # and one sampler
READ_COPY: Final = "read-copy"  # an emulation that is fed with a copy of its source

BINDINGS_PER_GROUP: Final = 1000  # WebGPU's limit on the number of a binding

_MOST_SETS: Final = 4096
_STAGE_FLAGS: Final = {"vertex": 1, "fragment": 2, "compute": 4}


class Source(TypedDict):
    """What feeds a binding. Only a DESCRIPTOR has all three numbers, and SAMPLER_STATES has a `set`."""

    kind: str
    set: int
    binding: int
    element: int  # in an array of descriptors; nested arrays count in row-major order


class Emulation(TypedDict):
    """What a binding stands in for. docs/report.md says what the host does for each `kind`."""

    kind: str
    format: NotRequired[str]  # of the original's texels
    format_is_guess: NotRequired[bool]  # Neither the shader nor the user stated it.
    texel_size: NotRequired[int]  # in bytes, in a buffer
    header_size: NotRequired[int]  # bytes before the texels: the width, the height and the depth as words
    samplers: NotRequired[list[list[int]]]  # the set and binding of each that is no longer used


class Binding(TypedDict):
    """One binding of the output. `kind` and `layout` are a member of `GPUBindGroupLayoutEntry`."""

    group: int
    binding: int
    name: str
    source: Source
    visibility: list[str]  # vertex, fragment, compute
    kind: str  # buffer, sampler, texture or storage_texture
    layout: dict[str, Any]
    emulates: NotRequired[Emulation]


class Origin:
    """A `Source` while the passes run."""

    def __init__(self, kind: str, descriptor_set: int = 0, binding: int = 0, element: int = 0) -> None:
        self.kind = kind
        self.set = descriptor_set
        self.binding = binding
        self.element = element
        self.emulates: Emulation | None = None

    def key(self) -> tuple[str, int, int, int]:
        return self.kind, self.set, self.binding, self.element

    def slot(self) -> tuple[int, int]:
        return self.set, self.binding

    def as_source(self) -> Source:
        return {"kind": self.kind, "set": self.set, "binding": self.binding, "element": self.element}


def origins_of(bindings: list[Binding]) -> dict[tuple[int, int], Origin]:
    origins: dict[tuple[int, int], Origin] = {}
    for each in bindings:
        source = each["source"]
        origin = Origin(source["kind"], source["set"], source["binding"], source["element"])
        origin.emulates = each.get("emulates")
        origins[each["group"], each["binding"]] = origin
    return origins


def merge_bindings(maps: Iterable[list[Binding]]) -> list[Binding]:
    """One map that serves all the stages of a pipeline, in the order of groups and bindings."""
    merged: dict[tuple[int, int], Binding] = {}
    for bindings in maps:
        for binding in bindings:
            place = (binding["group"], binding["binding"])
            merged[place] = _merge(merged[place], binding) if place in merged else binding
    return [merged[place] for place in sorted(merged)]


def check_set_number(number: int) -> None:
    """A host needs a layout for every lower number too."""
    if number >= _MOST_SETS:
        message = f"no device has a descriptor set {number}"
        raise UnsupportedError(Diagnostic("set-too-high", message, "renumber it with --move-set"))


def layout_entries(maps: Iterable[list[Binding]]) -> list[list[dict[str, Any]]]:
    """For each group from 0 up, the `entries` that wgpu-py's `create_bind_group_layout` takes."""
    groups: list[list[dict[str, Any]]] = []
    for binding in merge_bindings(maps):
        check_set_number(binding["group"])
        while len(groups) <= binding["group"]:
            groups.append([])
        visibility = sum([_STAGE_FLAGS[stage] for stage in binding["visibility"]])
        groups[binding["group"]].append(
            {
                "binding": binding["binding"],
                "visibility": visibility,
                binding["kind"]: dict(binding["layout"]),
            }
        )
    return groups


def role_of(binding: Binding) -> str:
    """Equal for two uses of one source that can share a binding."""
    layout = binding["layout"]
    fixed = [str(layout[key]) for key in sorted(layout) if key != "min_binding_size"]
    return " ".join([binding["kind"], *fixed]).replace("unfilterable-", "")


def _merge(first: Binding, second: Binding) -> Binding:
    if first["source"] != second["source"] or role_of(first) != role_of(second):
        raise UsageError(
            f"the stages disagree about group {first['group']} binding {first['binding']} "
            f"({first['name']!r} and {second['name']!r}): lower them together, with --pipeline"
        )
    merged = first.copy()
    merged["visibility"] = [s for s in _STAGE_FLAGS if s in first["visibility"] or s in second["visibility"]]
    merged["layout"] = layout = dict(first["layout"])
    if first["kind"] == "buffer":
        layout["min_binding_size"] = max(layout["min_binding_size"], second["layout"]["min_binding_size"])
    elif second["layout"].get("sample_type") == "float":
        layout["sample_type"] = "float"
    return merged
