"""The files of the library that only some plans need.

A module that lacks one also lacks whatever only that file imports. The other files may import its names, but
must use them only where the plan has the feature, and so never while they load.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

from spirvkit._internal.report.bindings import HEAP, HEAP_RANGES, LAYERS, READ_COPY

ModulePlan = Mapping[str, Any]

_COPIED: Final = ("image", LAYERS, READ_COPY)

# Is this file needed for that shader?
PARTS: Final[dict[str, Callable[[ModulePlan], object]]] = {
    "copies.js": lambda plan: any(
        each.get("emulates", {}).get("kind") in _COPIED for each in plan["bindings"]
    ),
    "fetching.js": lambda plan: plan["webgpu"]["points"] or plan["webgpu"].get("stages"),
    "heap.js": lambda plan: any(each["source"]["kind"] in (HEAP, HEAP_RANGES) for each in plan["bindings"]),
    "messages.js": lambda plan: plan["aborts"] or plan["printf"] or plan["webgpu"].get("stages"),
    "points.js": lambda plan: plan["webgpu"]["points"],
    "stages.js": lambda plan: plan["webgpu"].get("stages"),
}


def unused_parts(plans: Sequence[ModulePlan]) -> list[str]:
    return [name for name, is_needed in PARTS.items() if not any(map(is_needed, plans))]
