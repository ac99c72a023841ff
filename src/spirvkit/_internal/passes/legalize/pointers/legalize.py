"""Remove every pointer and handle that is chosen, returned, or kept in a variable or a composite.

Calls that pass them are inlined, and locals that hold them become values. For what is left, `candidates`
finds what each may be, and `lowering` carries numbers in its place.

    p = c ? &a[i] : &b[j];          =>      if (c) a[i] += 1; else b[j] += 1;
    *p += 1;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.legality import Survey, is_own_memory
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.edit.removal import remove_unused_declarations
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.control.structurize import structurize_function
from spirvkit._internal.passes.legalize.pointers.candidates import Candidates
from spirvkit._internal.passes.legalize.pointers.lowering import Lowering
from spirvkit._internal.passes.legalize.pointers.recipes import obstacle
from spirvkit._internal.passes.legalize.pointers.respelling import respell_copies
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Capability, Decoration

_VARIABLE_POINTERS: Final = (Capability.VariablePointers, Capability.VariablePointersStorageBuffer)
_EXTENSION: Final = "SPV_KHR_variable_pointers"


def legalize_pointers(module: Module, context: Context) -> bool:
    survey = Survey(module)
    if not (survey.misplaced or survey.variable_offsets) or _awaits_linking(module, survey):
        return False
    if _has_variable_pointers(module):
        references = survey.references
        held = [part for each in survey.misplaced for part in references.within(_held_type(each))]
        if any(references.is_variable_pointer(each) for each in held):
            _forbid_variable_pointers(module)  # not even these may be part of a composite
    _legalize(module, context)
    return True


def lower_variable_pointers(module: Module, context: Context) -> bool:
    had_any = _has_variable_pointers(module)
    if had_any:
        _forbid_variable_pointers(module)
    return legalize_pointers(module, context) or had_any


def avoid_variable_pointers(module: Module, context: Context) -> bool:
    """Vulkan 1.0 needs an extension for them, and SPIR-V cannot compare them before 1.4."""
    if not _has_variable_pointers(module) or Capability.Linkage in module.capabilities:
        return False
    version = context.target.spirv_version
    compares = (
        each.op in families.POINTER_COMPARISONS for f in module.functions for each in f.instructions()
    )
    if version < grammar.V1_4 and any(compares):
        return lower_variable_pointers(module, context)
    if version >= grammar.V1_3:
        return False
    capabilities, extensions = module.capabilities, module.extensions
    try:
        lower_variable_pointers(module, context)
    except UnsupportedError:  # the module is still whole, and valid with the extension
        module.capabilities, module.extensions = capabilities, extensions
    return True


def _has_variable_pointers(module: Module) -> bool:
    return any(each in module.capabilities for each in _VARIABLE_POINTERS)


def _forbid_variable_pointers(module: Module) -> None:
    """They imply `Shader`, and their extension the `StorageBuffer` class."""
    module.capabilities = [each for each in module.capabilities if each not in _VARIABLE_POINTERS]
    module.require(Capability.Shader)
    if _EXTENSION in module.extensions:
        module.extensions = [each for each in module.extensions if each != _EXTENSION]
        if module.version < grammar.V1_3:
            module.require_extension("SPV_KHR_storage_buffer_storage_class")


def _held_type(culprit: Instruction) -> Instruction:
    if culprit.op == op.Store or culprit.op == op.CopyMemory:
        return culprit.pointer.type.pointee
    return culprit.type.pointee if culprit.op == op.Variable else culprit.type


def _awaits_linking(module: Module, survey: Survey) -> bool:
    """Whether a reference crosses into another module in a way that only inlining can mend."""
    references = survey.references
    for function in module.functions:
        if function.has(Decoration.LinkageAttributes):
            taken = [each.type for each in function.parameters]
            held = [each.pointee for each in taken if is_own_memory(each)]
            held += [each for each in taken if not references.is_fixed(each)]
            if any(references.holds_fixed(each) for each in [function.type, *held]):
                return True
    return any(each.op == op.FunctionCall and not each.callee.blocks for each in survey.misplaced)


def _legalize(module: Module, context: Context) -> None:
    _inline_illegal_calls(module, context)
    run_passes("private-to-local", module, context)
    functions = [each for each in module.functions if each.blocks]
    run_passes("settle copy-arrays settle", module, context, functions)
    respell_copies(module)
    run_passes("settle-references", module, context, functions)
    remove_unused_declarations(module)
    for function in functions:
        edges.tidy(module, function)
    candidates = Candidates(module, may_step=not context.target.has_variable_pointers)
    lowered = Lowering(module, candidates).run()
    run_passes("structurize", module, context)  # a loop's header may have been cut off from its branch
    for function in lowered:
        keep_handles_local(function)
    if candidates.stepped:
        from spirvkit._internal.passes.legalize.layout.legalize import flatten_storage_buffers

        flatten_storage_buffers(module, context, candidates.stepped, "a pointer steps across its members")
        lowered = [each for each in module.functions if each.blocks]
    run_passes("settle", module, context, lowered)
    remove_unused_declarations(module)


def _inline_illegal_calls(module: Module, context: Context) -> None:
    """Inlining one call can make those in the callee illegal, by handing them a choice."""
    restructured: set[Function] = set()
    previous: list[Instruction] = []
    while True:
        run_passes("inline dead-globals", module, context)
        left = [each for each in Survey(module).misplaced if each.op == op.FunctionCall]
        if not left:
            return
        if left == previous:
            # A callee that may discard cannot be pasted into a continue construct, so the call moves out.
            callers = [each for each in module.functions if not set(left).isdisjoint(calls.calls_in(each))]
            if restructured.issuperset(callers):
                raise obstacle(left[0], "the call cannot be inlined")
            for caller in callers:
                structurize_function(module, caller)
            restructured.update(callers)
        previous = left
