"""Finding the elements to which two invocations store different values.

A GPU may pick the same winner on every run of one module, and another for the next module. So a copy runs in
which only half of the invocations store, and then only the other half. Any two differ in some bit of their
numbers, and so fall into different halves once.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, StorageClass
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.scenario import Round, Scenario
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.run.job import Binding, Dispatch, Job, Resource, Run, Shader
from spirvkit._internal.verify.search.probes import Probes
from spirvkit._internal.verify.search.rations import may_wait, ration_for
from spirvkit._internal.verify.shaders import additions
from spirvkit._internal.verify.shaders.flow import when
from spirvkit._internal.verify.shaders.program import Entry, Program
from spirvkit._internal.verify.shaders.usage import BUFFER_CLASSES

_STORES = frozenset([op.Store, op.CopyMemory, op.ImageWrite])
# The host's words: which of an invocation's four numbers decides, by which bit, and what that must be.
_NUMBER, _MASK, _WANTED = range(3)


class Writers:
    """`shader` is the first module as a compute shader."""

    def __init__(self, scenario: Scenario, shader: Shader, run: Run) -> None:
        self._scenario, self._run = scenario, run
        program = Program(shader.code)
        infos = {(each.name, each.stage): each for each in program.reflection.entry_points}
        entry = Entry(program, infos[shader.entry, "compute"])
        code = [each for function in program.module.functions for each in function.instructions()]
        atomics = [each.pointer.type.storage_class for each in code if effects.is_atomic(each.op)]
        orders_groups = any(each != StorageClass.Workgroup for each in atomics)
        self._may_order = (*[orders_groups] * 3, bool(atomics) or any(map(may_wait, code)))  # for each number
        copy = entry.edited(partial(_let_half_store, scenario.unused_binding), 0)
        # Stores that are missing may leave a loop without end, or an index out of bounds.
        counts, binding = scenario.descriptor_counts, scenario.unused_binding + 1
        self._probes = Probes(copy, binding, counts, is_contained=False) if copy else None

    def contested(self, round: Round, may_be_ordered: bool) -> Iterator[list[Array]]:
        """The elements of each observation, for each way to halve the invocations.

        Those are the halves that the shader could make take turns if `may_be_ordered`, and else the others.
        """
        if self._probes is None:
            return
        job = self._scenario.job((self._probes.entry.shader(),), round)
        job = replace(job, bindings=(*job.bindings, self._probes.binding(ration_for(job), None, ())))
        assert isinstance(job.work, Dispatch)
        for number, count in enumerate((*job.work.groups, job.work.invocations)):
            bits = (count - 1).bit_length() if self._may_order[number] == may_be_ordered else 0
            for mask in (1 << bit for bit in range(bits)):
                halves = (self._observe(job, number, mask, wanted) for wanted in (0, mask))
                yield [
                    one.written() & other.written() & one.differs_from(other)
                    for one, other in zip(*halves, strict=True)
                ]

    def _observe(self, job: Job, *words: int) -> list[Observation]:
        contents = (Resource(np.array(words, "u4").tobytes()),)
        controls = Binding(0, self._scenario.unused_binding, "storage-buffer", contents, "read-write")
        return self._scenario.observe(job, self._run(replace(job, bindings=(*job.bindings, controls))))


def _let_half_store(binding: int, module: Module, _choice: int) -> bool:
    stores = {
        each
        for each in find(module, _STORES)
        if each.op == op.ImageWrite or each.pointer.type.storage_class in BUFFER_CLASSES
    }
    uint = module.uint_type()
    controls, differing_bit = additions.new_storage_buffer(module, uint, binding), additions.new_word(module)

    def guard(builder: Builder, store: Instruction) -> Instruction:
        with when(builder, builder.compare(op.IEqual, builder.load(differing_bit), module.uint(0))):
            return builder.keep(store.clone())

    rewrite(module, stores, guard)
    builder, original = additions.wrap_entry_point(module)
    number, mask, wanted = (
        builder.load(builder.access(controls, [module.uint(0), module.uint(each)]))
        for each in (_NUMBER, _MASK, _WANTED)
    )
    group = additions.load_builtin(builder, BuiltIn.WorkgroupId, module.vector_type(uint, 3))
    index = additions.load_builtin(builder, BuiltIn.LocalInvocationIndex, uint)
    numbers = builder.construct(module.vector_type(uint, 4), [group, index])
    bit = builder.binary(op.BitwiseAnd, builder.emit(op.VectorExtractDynamic, uint, [numbers, number]), mask)
    builder.store(differing_bit, builder.binary(op.BitwiseXor, bit, wanted))
    builder.call(original, [])
    builder.ret()
    return bool(stores)
