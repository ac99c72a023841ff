"""The types of what each pipeline takes, so that TypeScript knows the shaders' own names."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final

Plain = Mapping[str, Any]

_RESOURCES: Final = {
    "sampler": "SamplerResource",
    "combined-image-sampler": "SampledImageResource | ImageResource",
    "sampled-image": "ImageResource",
    "input-attachment": "ImageResource",
    "storage-image": "ImageResource | BufferResource",
}


def declarations_of(plans: Sequence[Plain]) -> str:
    render, compute = [
        _object([(plan["name"], _takes(plan)) for plan in plans if _has_stage(plan, stage)])
        for stage in ("vertex", "compute")
    ]
    return f"""export type ThesePipelines = {_object([("render", render), ("compute", compute)])};

export declare const plans: readonly {{ name: string }}[];

/** Of the spirvkit that wrote this. */
export declare const version: string;

/** The name of the pipeline that was made from exactly these SPIR-V binaries, in any order. */
export declare function findPipeline(stages: readonly Bytes[]): Promise<string | undefined>;

/** From an adapter, it asks for a device that has all that the pipelines need. */
export declare function createProgram(
  gpu: GPUAdapter | GPUDevice | null,
  options?: ProgramOptions,
): Promise<Program<ThesePipelines>>;
"""


def _has_stage(plan: Plain, stage: str) -> bool:
    """The kernels of a render pipeline are its own."""
    modules = [each for each in plan["modules"] if stage == "vertex" or not each["webgpu"].get("stages")]
    return any(each["stage"] == stage for module in modules for each in module["wgsl"]["entry_points"])


def _takes(plan: Plain) -> str:
    originals = [module["webgpu"]["original"] for module in plan["modules"]]
    descriptors = [each for original in originals for each in original["descriptors"]]
    sets: dict[int, list[tuple[str | int, str]]] = {}
    for each in descriptors:
        resource = _RESOURCES.get(each["kind"], "BufferResource")
        resource += "" if each["count"] == 1 else f" | ({resource} | undefined)[]"
        sets.setdefault(each["set"], []).extend(
            [(key, resource) for key in (*each["names"], each["binding"])]
        )
    blocks = [(name, _value(each["type"])) for each in descriptors if each["type"] for name in each["names"]]
    pushed = [each for original in originals for each in (original["pushConstants"] or {}).get("members", [])]
    constants = [each for original in originals for each in original["constants"] if each["name"]]
    return _object(
        [
            ("sets", _object([(number, _object(members)) for number, members in sets.items()])),
            ("blocks", _object(blocks)),
            ("push", _value({"kind": "struct", "members": pushed})),
            ("constants", _object([(each["name"], _value(each)) for each in constants])),
        ]
    )


def _value(held: Plain) -> str:
    kind = held["kind"]
    if kind == "struct":
        return _object([(each["name"], _value(each["type"])) for each in held["members"]], "?")
    if kind == "matrix":
        return "ArrayLike<number>"
    if "element" in held:
        return f"ArrayLike<{_value(held['element'])}>"
    if kind == "float":
        return "number"
    return (
        "bigint | number" if held.get("bits") == 64 else "number | boolean"
    )  # a block has words for booleans


def _object(members: Iterable[tuple[str | int, str]], mark: str = "") -> str:
    lines = [f"{json.dumps(key)}{mark}: {value};" for key, value in dict(members).items()]
    if not lines:  # no value may be given, or no name asked for
        return "Record<string, never>" if mark else "Record<never, never>"
    return "{\n  " + "\n".join(lines).replace("\n", "\n  ") + "\n}"
