"""A module, and one entry point of it, with all that must be known to run it."""

from collections.abc import Callable

from spirvkit._internal.formats.binary import words
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.reflection.describe import describe_descriptor, reflect
from spirvkit._internal.reflection.records import DataType, EntryPointInfo
from spirvkit._internal.spec import enums, grammar
from spirvkit._internal.verify.run.failures import CannotRunError
from spirvkit._internal.verify.run.job import Shader
from spirvkit._internal.verify.shaders.addresses import declare_addresses
from spirvkit._internal.verify.shaders.usage import find_usage
from spirvkit._internal.verify.stages.slots import find_slots

STAGES = (
    "compute",
    "vertex",
    "fragment",
    "geometry",
    "task",
    "mesh",
    "tessellation-control",
    "tessellation-evaluation",
)


class Program:
    """`code` goes to the driver as it came, so that a fault in our reader or writer cannot hide."""

    def __init__(self, code: bytes) -> None:
        self.module = read(code)
        described = self.module
        if enums.Capability.PhysicalStorageBufferAddresses in described.capabilities:
            described = read(code)
            declare_addresses(described)
        self._described = dict(zip(self.module.variables(), described.variables(), strict=True))
        self.reflection = reflect(described)
        self.code = words.pack(list(words.unpack(code)))  # in the machine's byte order

    def block_of(self, variable: Instruction) -> DataType | None:
        """The type of a buffer, with the integers that are addresses as pointers."""
        return describe_descriptor(self._described[variable]).type

    def spec_ids(self) -> set[int]:
        return {constant.id for constant in self.reflection.spec_constants}


class Entry:
    def __init__(self, program: Program, info: EntryPointInfo) -> None:
        module = program.module
        if info.stage not in STAGES:
            raise CannotRunError(f"{info.stage} shaders are not supported")
        if module.rust_set is not None:
            raise CannotRunError("no driver runs rust-gpu's instructions; lower them first")
        self.program, self.info = program, info
        self._index = program.reflection.entry_points.index(info)
        self.entry_point = entry_point = module.entry_points[self._index]
        self.usage = find_usage(module, entry_point)
        self.inputs = find_slots(module, entry_point, enums.StorageClass.Input)
        self.outputs = find_slots(module, entry_point, enums.StorageClass.Output)

    def reads_builtin(self, name: str) -> bool:
        return any(slot.builtin == name for slot in self.inputs)

    def shader(self, code: bytes | None = None) -> Shader:
        """With `code`, an edited form of the module."""
        capabilities = tuple(grammar.label("Capability", each) for each in self.program.module.capabilities)
        return Shader(self.info.stage, code or self.program.code, self.info.name, capabilities)

    def copy(self) -> tuple[Module, EntryPoint]:
        """A form that may be edited."""
        module = read(self.program.code)
        return module, module.entry_points[self._index]

    def edited(self, edit: Callable[[Module, int], bool], choice: int) -> "Entry | None":
        """None if `edit` changes nothing. It gets a module with no other entry point."""
        module, entry_point = self.copy()
        module.entry_points = [entry_point]
        for function in module.functions:
            function.execution_modes = function.execution_modes if function is entry_point.function else ()
        if not edit(module, choice):
            return None
        program = Program(write(module))
        return Entry(program, program.reflection.entry_points[0])
