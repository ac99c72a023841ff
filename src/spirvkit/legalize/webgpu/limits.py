"""Warnings for a binding map that a WebGPU device with the default limits would refuse."""

from __future__ import annotations

from typing import Final

from spirvkit.report.bindings import Binding
from spirvkit.report.report import Report

_GROUPS: Final = 4
_UNIFORM_BYTES: Final = 65536
_PER_STAGE: Final = {
    "sampled textures": 16,
    "samplers": 16,
    "storage textures": 4,
    "storage buffers": 8,
    "uniform buffers": 12,
}
_COUNTED_AS: Final = {
    "texture": "sampled textures",
    "sampler": "samplers",
    "storage_texture": "storage textures",
}


def warn_of_limits(bindings: list[Binding], report: Report) -> None:
    counts: dict[tuple[str, str], int] = {}
    for binding in bindings:
        layout = binding["layout"]
        is_uniform = layout.get("type") == "uniform"
        what = _COUNTED_AS.get(binding["kind"], "uniform buffers" if is_uniform else "storage buffers")
        for stage in binding["visibility"]:
            counts[stage, what] = counts.get((stage, what), 0) + 1
        if is_uniform and layout["min_binding_size"] > _UNIFORM_BYTES:
            _warn(report, f"a uniform buffer has {layout['min_binding_size']} bytes", _UNIFORM_BYTES)
    for (stage, what), count in counts.items():
        if count > _PER_STAGE[what]:
            _warn(report, f"the {stage} stage has {count} {what}", _PER_STAGE[what])
    groups = max([binding["group"] + 1 for binding in bindings], default=0)
    if groups > _GROUPS:
        _warn(report, f"the layout has {groups} bind groups", _GROUPS)


def _warn(report: Report, fact: str, limit: int) -> None:
    report.warn(f"{fact}, and WebGPU's default limit is {limit}")
