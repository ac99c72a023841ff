"""Reading the values that the host supplies. `report/host.py` lists them, and the report says where they go.

host.load(code, "view_index")     =>     layout(binding = ...) uniform ViewIndex { uint word; };  word
"""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Scalar, Value, block_type
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.resources.slots import Slots, origin_of
from spirvkit._internal.report.bindings import Origin
from spirvkit._internal.report.host import values_of
from spirvkit._internal.spec.enums import StorageClass


class HostValues:
    """A buffer is declared when it is first needed, unless an earlier pass has done that."""

    def __init__(self, module: Module, context: Context) -> None:
        self._module = module
        self._context = context
        self._buffers = {origin_of(each, context).kind: each for each in resources(module)}

    def load(self, code: Code, name: str) -> Value:
        value = self._context.host.ask_for(name)
        if value.kind not in self._buffers:
            self._buffers[value.kind] = self._declare(value.kind)
        return code.place(self._buffers[value.kind])[values_of(value.kind).index(value)].load()

    def _declare(self, kind: str) -> Instruction:
        module = self._module
        members = [Scalar(each.type[0]).declare(module) for each in values_of(kind)]  # "u32", "i32" or "f32"
        block = block_type(module, kind.title().replace("-", ""), members)
        buffer = module.variable(StorageClass.Uniform, block, kind.replace("-", "_"))
        Slots(module, self._context).place(buffer, Origin(kind))
        return buffer
