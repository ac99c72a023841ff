"""The plan for drawing points as quads, whose vertex shader fetches its own indices and attributes."""

from __future__ import annotations

from spirvkit._internal.base.hints import Final, TypedDict
from spirvkit._internal.report.vertex_formats import STEP_MODES, format_codes

# The coordinate at each vertex of a point. Both triangles face the front.
CORNERS: Final = ((0, 0), (0, 1), (1, 0), (1, 0), (0, 1), (1, 1))
VERTICES_PER_POINT: Final = len(CORNERS)
QUADS: Final = {"topology": "triangle-list", "frontFace": "ccw", "cullMode": "none"}
SIZE_RANGE: Final = (1, 8192)  # Vulkan leaves it to the device


class PointPlan(TypedDict):
    """docs/report.md says what a host does with it."""

    verticesPerPoint: int
    primitive: dict[str, str]
    attributes: dict[str, list[int]]  # of each entry point: the locations that have a row after the indices'
    buffers: int
    coordinateLocation: int | None
    formats: dict[str, int]
    stepModes: dict[str, int]


def point_plan(attributes: dict[str, list[int]], buffers: int, location: int | None) -> PointPlan:
    return {
        "verticesPerPoint": VERTICES_PER_POINT,
        "primitive": dict(QUADS),
        "attributes": attributes,
        "buffers": buffers,
        "coordinateLocation": location,
        "formats": format_codes(),
        "stepModes": dict(STEP_MODES),
    }
