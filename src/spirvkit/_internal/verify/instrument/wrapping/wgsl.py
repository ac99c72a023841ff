"""WGSL as the second module. The text itself runs; only the headings of its entry points are read here."""

import re
from typing import NamedTuple

from spirvkit._internal.device.failures import CannotRunError, InterfaceChangedError
from spirvkit._internal.device.formats import LANES
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir import core
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import (
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    StorageClass,
)
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.runnable import Runnable
from spirvkit._internal.verify.instrument.slots import SlotKey

_ATTRIBUTE = r"@\w+\s*(?:\((?:[^()]|\([^()]*\))*\))?\s*"
_DECLARATION = re.compile(rf"((?:{_ATTRIBUTE})*)(\w+)\s*:\s*(\w+(?:<[^>]*>)?)")
_MODELS = {
    "vertex": ExecutionModel.Vertex,
    "fragment": ExecutionModel.Fragment,
    "compute": ExecutionModel.GLCompute,
}
_INDICES = ("vertex_index", "instance_index")


class _Value(NamedTuple):
    attributes: str
    name: str
    type: str

    def argument(self, attribute: str) -> str | None:
        found = re.search(rf"@{attribute}\s*\(([^)]*)\)", self.attributes)
        return found and found[1].strip()

    def shape(self) -> tuple[str, int]:
        """The letter of its scalars, and how many there are."""
        found = re.fullmatch(r"vec(\d)<?\s*([fhiu]).*|array<\s*f32\s*,\s*(\d+).*|([fiu]).*", self.type)
        if found is None:
            raise CannotRunError(f"the WGSL passes a {self.type} between stages")
        return (found[2] or found[4] or "f").replace("h", "f"), int(found[1] or found[3] or 1)


class _Heading:
    def __init__(self, text: str, name: str) -> None:
        found = re.search(rf"((?:{_ATTRIBUTE})+)fn\s+{re.escape(name)}\s*\(([^{{]*)\{{", text)
        if found is None:
            raise InterfaceChangedError(f"the WGSL lacks the entry point {name!r}, which the report names")
        self.span, self.attributes = found.span(), found[1]
        parameters, _, result = found[2].partition("->")
        self.parameters = [_Value(*each) for each in _DECLARATION.findall(parameters)]
        self.inputs = [part for each in self.parameters for part in _parts(text, each)]
        self.result = _Value(
            "".join(re.findall(_ATTRIBUTE, result)), "", re.sub(_ATTRIBUTE, "", result).strip()
        )
        self.outputs = _parts(text, self.result) if self.result.type else []


def _parts(text: str, value: _Value) -> list[_Value]:
    struct = (
        None if value.attributes else re.search(rf"struct\s+{re.escape(value.type)}\s*\{{([^}}]*)\}}", text)
    )
    return [value] if struct is None else [_Value(*each) for each in _DECLARATION.findall(struct[1])]


class WgslRunnable(Runnable):
    """Its `module` has the inputs and outputs of the text, and no code."""

    def __init__(self, text: str, report: Report) -> None:
        assert report.wgsl is not None
        self._names = report.wgsl
        if "var<immediate>" in text:
            raise CannotRunError("immediate data is not supported; verify without immediate_address_space")
        self.text = text
        module = Module()
        module.capabilities = [Capability.Shader, Capability.ClipDistance]
        for each in self._names["entry_points"]:
            _add_entry_point(
                module, _MODELS[each["stage"]], each["wgsl_name"], _Heading(self.text, each["wgsl_name"])
            )
        super().__init__(write(module))
        self.code = self.text.encode()

    def spec_ids(self) -> set[int]:
        return {each["id"] for each in self._names["overrides"]}

    def feeding(self, name: str, locations: list[int]) -> bytes:
        """As `feeding_vertex_shader` does for SPIR-V."""
        fields, values = ["@builtin(position) position: vec4f"], ["bitcast<vec4f>(a0)"]
        for each in _Heading(self.text, name).inputs:
            if (location := each.argument("location")) is not None:
                letter, count = each.shape()
                fields.append(f"{each.attributes} v{location}: {each.type}")
                row = f"bitcast<vec4{letter}>(a{1 + locations.index(int(location))})"
                values.append(f"{each.type}({row}.{'xyzw'[:count]})")
        attributes = ", ".join(f"@location({each}) a{each}: vec4u" for each in range(len(locations) + 1))
        return f"""{"".join(re.findall("enable f16;", self.text))} struct Out {{ {", ".join(fields)} }}
            @vertex fn main({attributes}) -> Out {{ return Out({", ".join(values)}); }}""".encode()

    def capturing(self, name: str, rows: list[SlotKey], vertices: int, binding: int) -> bytes:
        """As `capture_outputs` does for SPIR-V: a new entry point calls the old one, and saves its result."""
        heading = _Heading(self.text, name)
        own = [f"{each.name}: {each.type}" for each in heading.parameters]
        waivers = "".join(each for each in re.findall(_ATTRIBUTE, heading.attributes) if "diagnostic" in each)
        plain = f"{waivers} fn verify_original({', '.join(own)}) -> {heading.result.type} {{"
        parameters = [
            each.attributes + declared for each, declared in zip(heading.parameters, own, strict=True)
        ]
        indices = {each.argument("builtin"): each.name for each in heading.parameters}
        parameters += [f"@builtin({each}) verify_{each}: u32" for each in _INDICES if each not in indices]
        vertex, instance = (indices.get(each, f"verify_{each}") for each in _INDICES)
        lines = [
            f"@group(0) @binding({binding}) var<storage, read_write> verify_rows: array<u32>;",
            f"@vertex fn {name}({', '.join(parameters)}) -> @builtin(position) vec4f {{",
            f"let verify_result = verify_original({', '.join(each.name for each in heading.parameters)});",
            f"let verify_start = ({instance} * {vertices} + {vertex}) * {len(rows) * LANES};",
        ]
        for output in heading.outputs:
            letter, count = output.shape()
            value = f"verify_result.{output.name}" if output.name else "verify_result"
            for lane in range(count):
                key, at = _row_and_lane(output, lane)
                scalar = value if count == 1 and not output.type.startswith("array") else f"{value}[{lane}]"
                if key in rows:
                    place = f"verify_rows[verify_start + {rows.index(key) * LANES + at}]"
                    lines.append(f"{place} = bitcast<u32>({letter}32({scalar}));")
        start, end = heading.span
        return "\n".join([self.text[:start] + plain + self.text[end:], *lines, "return vec4f(); }"]).encode()


def _row_and_lane(output: _Value, lane: int) -> tuple[SlotKey, int]:
    location = output.argument("location")
    if location is not None:
        return int(location), lane
    return (
        (("Position", ()), lane)
        if output.argument("builtin") == "position"
        else (("ClipDistance", (lane,)), 0)
    )


def _add_entry_point(module: Module, model: int, name: str, heading: _Heading) -> None:
    builder = additions.new_function(module)
    builder.ret()
    entry_point = EntryPoint(model, builder.function, name, [])
    module.entry_points.append(entry_point)
    sides = (_Value(heading.attributes, "", "").argument("workgroup_size") or "?").split(",")
    if all(each.strip().isdecimal() for each in sides):
        size = (*map(int, sides), 1, 1)[:3]
        builder.function.execution_modes = (core.Decoration(ExecutionMode.LocalSize, size),)
    for storage_class, values in (
        (StorageClass.Input, heading.inputs),
        (StorageClass.Output, heading.outputs),
    ):
        for value in values:
            location = value.argument("location")
            if location is not None:
                letter, count = value.shape()
                scalar = module.float_type() if letter == "f" else module.int_type(32, letter == "i")
                variable = module.variable(storage_class, module.vector_type(scalar, count), value.name)
                variable.decorate(Decoration.Location, int(location))
                if value.argument("blend_src") == "1":
                    raise CannotRunError("a second source for blending is not supported in WGSL")
                entry_point.interface.append(variable)
