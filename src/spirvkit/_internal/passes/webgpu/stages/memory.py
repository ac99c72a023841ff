"""The buffers through which the kernels of a draw work together."""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Place, Value, block_type
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.host_values import HostValues
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.report import bindings
from spirvkit._internal.report.stages import JOB_WORDS, JOBS
from spirvkit._internal.spec import grammar
from spirvkit._internal.spec.enums import Decoration, StorageClass

# The jobs. The first row of the commands is no job: it starts with the first free address.
VERTICES: Final = 1
PATCHES: Final = 2
TESSELLATION: Final = 3
EVALUATION: Final = 4
PRIMITIVES: Final = 5
TASKS: Final = 6
MESHES: Final = 7

WORK_START: Final = 4  # in a job's row, after its dispatch
NOWHERE: Final = 0  # the address that no record has
_ROW_LANES: Final = 4


class Work(NamedTuple):
    """What a planner tells the kernel of a job: how many items it has, and where their results go."""

    items: Value
    records: Value
    indices: Value
    extra: Value


class Memory:
    """One module's view. A buffer is declared when it is first needed.

    A dispatch cannot write the buffer of its own command, and a draw can write none, so both large buffers
    also have a binding for reading.
    """

    def __init__(self, module: Module, context: Context) -> None:
        module.version = max(module.version, grammar.V1_3)  # the first with the class of storage buffers
        self._module = module
        self._context = context
        self._host = HostValues(module, context)
        self._buffers: dict[str, Instruction] = {}

    def scratch(self, code: Code) -> Place:
        return self._words(code, bindings.SCRATCH)

    def results(self, code: Code) -> Place:
        return self._words(code, bindings.SCRATCH_RESULTS)

    def commands(self, code: Code) -> Place:
        return self._words(code, bindings.COMMANDS)

    def overflow(self, code: Code) -> Place:
        return self._words(code, bindings.OVERFLOW)

    def work(self, code: Code, job: int) -> Work:
        """It is in a uniform buffer, so WGSL can see that a whole workgroup agrees on it."""
        rows = self._words(code, bindings.COMMAND_JOBS)
        return Work(*rows[(job * JOB_WORDS + WORK_START) // _ROW_LANES].load())

    def host(self, code: Code, name: str) -> Value:
        return self._host.load(code, name)

    def _words(self, code: Code, kind: str) -> Place:
        if kind not in self._buffers:
            self._buffers[kind] = self._declare(kind)
        return code.place(self._buffers[kind])[0]

    def _declare(self, kind: str) -> Instruction:
        module, word = self._module, self._module.uint_type()
        storage_class, words = StorageClass.StorageBuffer, module.array_type(word, None, 4)
        if kind == bindings.COMMAND_JOBS:
            rows = JOBS * JOB_WORDS // _ROW_LANES
            storage_class = StorageClass.Uniform
            words = module.array_type(module.vector_type(word, _ROW_LANES), rows, 4 * _ROW_LANES)
        block = block_type(module, kind.title().replace("-", ""), {"words": words})
        buffer = module.variable(storage_class, block, kind.replace("-", "_"))
        if kind == bindings.SCRATCH_RESULTS:
            buffer.decorate(Decoration.NonWritable)
        Slots(module, self._context).place(buffer, bindings.Origin(kind))
        return buffer
