"""A module, and one entry point of it, with all that must be known to run it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.job import Shader
from spirvkit._internal.formats.binary import words
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.reflection.describe import describe_descriptor, reflect
from spirvkit._internal.reflection.records import DataType, Descriptor, EntryPointInfo, PushConstants
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.verify.instrument.addresses import declare_addresses
from spirvkit._internal.verify.instrument.slots import find_slots
from spirvkit._internal.verify.instrument.unset import Unset
from spirvkit._internal.verify.instrument.usage import Usage, find_usage

STAGES = (
    *("compute", "vertex", "fragment", "geometry", "task", "mesh"),
    *("tessellation-control", "tessellation-evaluation"),
)

Edit = Callable[[Module], bool]  # It says whether it changed anything.


class Runnable:
    """`code` goes to the driver as it came, so that a fault in our reader or writer cannot hide.

    A fragment shader with an `earlier` stage stands for their pipeline.
    """

    def __init__(self, code: bytes, earlier: "Entry | None" = None) -> None:
        self.module, self.earlier = read(code), earlier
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

    def descriptors(self) -> tuple[Descriptor, ...]:
        """All that are declared, in either stage."""
        return (*self.reflection.descriptors, *(self.earlier.runnable.descriptors() if self.earlier else ()))

    def spec_ids(self) -> set[int]:
        return {constant.id for constant in self.reflection.spec_constants}


class Entry:
    def __init__(self, runnable: Runnable, index: int = 0) -> None:
        module, info = runnable.module, runnable.reflection.entry_points[index]
        if info.stage not in STAGES:
            raise CannotRunError(f"{info.stage} shaders are not supported")
        if module.rust_set is not None:
            raise CannotRunError("no driver runs rust-gpu's instructions; lower them first")
        if any(each.op == op.TypeVectorIdEXT for each in module.globals):
            raise CannotRunError("long and cooperative vectors are not supported")
        self.runnable, self.earlier, self._index = runnable, runnable.earlier, index
        self.info: EntryPointInfo = _with_needs_of(info, self.earlier.info) if self.earlier else info
        self.entry_point = entry_point = module.entry_points[index]
        self.inputs = find_slots(module, entry_point, enums.StorageClass.Input)
        self.outputs = find_slots(module, entry_point, enums.StorageClass.Output)

    @cached_property
    def usage(self) -> Usage:
        return find_usage(
            self.runnable.module, self.entry_point, self.earlier.usage if self.earlier else None
        )

    @cached_property
    def unset(self) -> Unset:
        return Unset(self.runnable.module, self.entry_point)

    def reads_builtin(self, *names: str) -> bool:
        return any(slot.builtin in names for slot in self.inputs)

    def shader(self, code: bytes | None = None) -> Shader:
        """With `code`, an edited form of the module."""
        capabilities = tuple(grammar.label("Capability", each) for each in self.runnable.module.capabilities)
        return Shader(self.info.stage, code or self.runnable.code, self.info.name, capabilities)

    def copy(self) -> Module:
        """A form that may be edited, with no other entry point."""
        module = read(self.runnable.code)
        module.entry_points = [entry_point := module.entry_points[self._index]]
        for function in module.functions:
            function.execution_modes = function.execution_modes if function is entry_point.function else ()
        return module

    def edited(self, edit: Edit, in_both_stages: bool = True) -> "Entry":
        """Itself if `edit` changes nothing."""
        module = self.copy()
        earlier = self.earlier.edited(edit) if self.earlier and in_both_stages else self.earlier
        return (
            Entry(Runnable(write(module), earlier)) if edit(module) or earlier is not self.earlier else self
        )


def _with_needs_of(fragment: EntryPointInfo, vertex: EntryPointInfo) -> EntryPointInfo:
    descriptors = tuple(dict.fromkeys([*fragment.descriptors, *vertex.descriptors]))
    blocks = [each.push_constants.type for each in (fragment, vertex) if each.push_constants]
    push = None
    if blocks:
        # The fragment shader's members keep their numbers, also where the other block overlaps them.
        members = tuple(dict.fromkeys(each for block in blocks for each in block.members))
        whole = replace(blocks[0], members=members, size=max(each.size or 0 for each in blocks))
        push = PushConstants("", whole)
    return replace(fragment, descriptors=descriptors, push_constants=push)
