"""Give each element of an array of textures, samplers or buffers a binding of its own.

A use with a computed index becomes a switch over the elements; an index that is out of range picks
the last. Elements that no use can reach get no binding. Pointers into the arrays must not be passed
to functions, and the lengths must be constants.

Neighbouring fragments may take different cases, so a sample must not find its derivatives in one. It is
given gradients, or is taken from every element before the switch if WGSL has no gradients for it.

    %p = OpAccessChain %ptr %textures %i            OpSwitch %i %case1 0 %case0
    %t = OpLoad %image %p                    =>     %case0: OpImageFetch (OpLoad %textures_0) ...
    OpImageFetch %t ...                             %case1: OpImageFetch (OpLoad %textures_1) ...
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.pointers import Reference, handle_behind, locate, trace
from spirvkit._internal.analysis.textures import TextureUse, texture_uses
from spirvkit._internal.analysis.uniformity import analyze
from spirvkit._internal.check.webgpu.refusal import first_use, lack, refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.removal import remove_instructions, remove_variables
from spirvkit._internal.edit.rewriting import redirect, rewrite
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.declarations import flat_index
from spirvkit._internal.passes.legalize.pointers.dispatch import give_derivatives
from spirvkit._internal.passes.webgpu.resources import handles
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.report.bindings import BINDINGS_PER_GROUP
from spirvkit._internal.spec.enums import Dim

_REMEDY: Final = "use a layered texture or one large buffer, or give the array a small fixed size"


def split_resource_arrays(module: Module, context: Context) -> bool:
    arrays = [each for each in resources(module) if types.is_array(each.type.pointee)]
    if not arrays:
        return False
    divergent = _divergent_samples(module)
    splitter = _Splitter(module, context, arrays, divergent)
    stale = handles.handle_instructions(module).union(splitter.pointers)
    rewrite(module, set(splitter.textures).union(splitter.buffer_uses), splitter.split)
    for function in module.functions:
        remove_instructions(function, stale)
    remove_variables(module, arrays)
    return True


def _lengths_of(module: Module, variable: Instruction, context: Context) -> list[int]:
    lengths: list[int] = []
    held = variable.type.pointee
    while types.is_array(held):
        lengths.append(types.part_count(held))
        held = held.element
    if types.UNKNOWN in lengths:
        remedy = "give its length with --array-size N, or use a layered texture or one large buffer"
        context.refuse(
            lack("unsized-array", first_use(module, variable), "unsized array of resources", remedy)
        )
    return [max(each, 1) for each in lengths]  # any length lets the other obstacles be heard


def _divergent_samples(module: Module) -> set[Instruction]:
    """Those that take derivatives, of a texture or with a sampler whose index may vary."""
    computed: dict[Instruction, list[Instruction]] = {}
    for use in texture_uses(module):
        if use.instruction.op in images.IMPLICIT_LEVELS:
            indices = use.image.indices + (use.sampler or use.image).indices
            if not all(map(constants.is_scalar, indices)):
                computed[use.instruction] = indices
    if not computed:
        return set()
    for function in module.functions:
        edges.tidy(module, function)
    return {
        each
        for function, graph in analyze(module, set(), set()).items()
        for each in function.instructions()
        if each in computed and any(graph.value_varies(index.resolved()) for index in computed[each])
    }


class _Splitter:
    def __init__(
        self, module: Module, context: Context, arrays: list[Instruction], divergent: set[Instruction]
    ) -> None:
        self._divergent = divergent
        self._slots = Slots(module, context)
        self._lengths = {each: _lengths_of(module, each, context) for each in arrays}
        self._elements: dict[tuple[Instruction, int], Instruction] = {}
        self.textures: dict[Instruction, TextureUse] = {use.instruction: use for use in texture_uses(module)}
        buffers = trace(module, [each for each in arrays if handle_behind(each.type) is None])
        self.pointers = [pointer for each in buffers for pointer in each.pointers]
        self.buffer_uses = {use: locate(module, use.pointer) for each in buffers for use in each.accesses}
        for each in buffers:
            for use in each.accesses:
                place = self.buffer_uses[use]
                if place.variable is not each.variable or len(place.indices) < len(
                    self._lengths[each.variable]
                ):
                    raise refusal(
                        "buffer-array-value",
                        use,
                        "array of buffers as a value",
                        "index the array where it is used",
                    )

    def split(self, builder: Builder, instruction: Instruction) -> Instruction:
        use = self.textures.get(instruction)
        if use is None:
            references = [self.buffer_uses[instruction]]
        else:
            references = (
                [use.image] if use.sampler is None or use.sampler is use.image else [use.image, use.sampler]
            )
        for reference in references:  # a computed index may be the result of a use that was split before
            reference.indices = [index.resolved() for index in reference.indices]
        if instruction in self._divergent and _takes_gradients(instruction):
            self._divergent.remove(instruction)
            give_derivatives(builder, instruction)
        return self._choose(builder, instruction, references, [])

    def _choose(
        self, builder: Builder, instruction: Instruction, references: list[Reference], chosen: list[Reference]
    ) -> Instruction:
        """Settle the next of at most two references, and in the end emit the instruction."""
        if len(chosen) == len(references):
            return self._emit(builder, instruction, chosen)
        reference = references[len(chosen)]
        lengths = self._lengths.get(reference.variable)
        if lengths is None:
            return self._choose(builder, instruction, references, [*chosen, reference])
        candidates = _candidates(instruction, reference, lengths)
        if len(candidates) == 1:
            return self._choose(
                builder, instruction, references, [*chosen, self._element(reference, candidates[0])]
            )

        def use_of(element: int) -> Instruction:
            return self._choose(
                builder, instruction, references, [*chosen, self._element(reference, element)]
            )

        early = {each: use_of(each) for each in candidates} if instruction in self._divergent else {}
        cases = {element: Block() for element in candidates}
        merge = Block()
        selector = flat_index(builder, reference.indices, lengths)
        builder.switch(
            selector, cases[candidates[-1]], {each: cases[each] for each in candidates[:-1]}, merge
        )
        results: dict[Block, Instruction] = {}
        for element, block in cases.items():
            builder.enter(block)
            result = early[element] if early else use_of(element)
            results[builder.block] = result
            builder.branch(merge)
        builder.enter(merge)
        return result if instruction.type is NO_TYPE else builder.phi(instruction.type, results)

    def _element(self, reference: Reference, element: int) -> Reference:
        array = reference.variable
        if (array, element) not in self._elements:
            held = types.without_arrays(array.type.pointee)
            self._elements[array, element] = self._slots.derive(array, held, f"_{element}", element)
        return Reference(self._elements[array, element], reference.indices[len(self._lengths[array]) :])

    def _emit(self, builder: Builder, instruction: Instruction, chosen: list[Reference]) -> Instruction:
        use = self.textures.get(instruction)
        if use is None:
            source = builder.access(chosen[0].variable, chosen[0].indices)
        else:
            source = handles.load_handle(builder, chosen[0], None if use.sampler is None else chosen[-1])
        return builder.keep(redirect(instruction.clone(), source))


def _takes_gradients(sample: Instruction) -> bool:
    is_1d = images.image_type_of(images.handle_of(sample).type).dim == Dim.Dim1D
    return sample.op not in images.COMPARISONS and not is_1d


def _candidates(instruction: Instruction, reference: Reference, lengths: list[int]) -> list[int]:
    """The elements that a reference may name, counted in row-major order."""
    elements = [0]
    for index, length in zip(reference.indices, lengths, strict=False):
        if constants.is_scalar(index):
            elements = [each * length + min(index.bits, length - 1) for each in elements]
        elif len(elements) * length > BINDINGS_PER_GROUP:
            raise refusal(
                "too-many-bindings", instruction, f"group of more than {BINDINGS_PER_GROUP} bindings", _REMEDY
            )
        else:
            elements = [each * length + position for each in elements for position in range(length)]
    return elements
