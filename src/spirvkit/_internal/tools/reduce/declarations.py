"""Reductions of what stands outside the functions."""

from collections.abc import Sequence
from contextlib import suppress

from spirvkit._internal.analysis.spec_defaults import default_value
from spirvkit._internal.analysis.workgroup_size import kernels, size_constants
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.edit.removal import remove_variables
from spirvkit._internal.edit.workgroup_size import move_size_to_modes
from spirvkit._internal.ir.core import Decoration, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module, is_interned, number_words
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.spec.enums import ExecutionMode
from spirvkit._internal.tools.reduce.reduction import Reduction

# No rule of SPIR-V or Vulkan asks for these.
_OPTIONAL_DECORATIONS = (
    *(enums.Decoration.RelaxedPrecision, enums.Decoration.NoContraction, enums.Decoration.Invariant),
    *(enums.Decoration.NonWritable, enums.Decoration.NonReadable, enums.Decoration.Coherent),
    *(enums.Decoration.Restrict, enums.Decoration.Volatile, enums.Decoration.SpecId),
    *(enums.Decoration.NoPerspective, enums.Decoration.Centroid, enums.Decoration.Sample),
    *(enums.Decoration.NoSignedWrap, enums.Decoration.NoUnsignedWrap),
)
_OPTIONAL_MODES = (
    *(ExecutionMode.EarlyFragmentTests, ExecutionMode.DenormPreserve, ExecutionMode.DenormFlushToZero),
    *(ExecutionMode.SignedZeroInfNanPreserve, ExecutionMode.RoundingModeRTE, ExecutionMode.RoundingModeRTZ),
)
_SINGLE = Decoration(ExecutionMode.LocalSize, (1, 1, 1))


def _drop_entry_points(module: Module, gone: Sequence[EntryPoint]) -> None:
    module.entry_points = [each for each in module.entry_points if each not in gone] or [gone[0]]
    kept = {each.function for each in module.entry_points}
    for function in module.functions:
        if function not in kept:
            function.execution_modes = ()


def _unused(module: Module) -> list[Instruction]:
    """Also the outputs, which `dce` keeps for the next stage."""
    users = [*module.globals, *module.preamble, *module.epilogue]
    used: set[Instruction] = {each.function for each in module.entry_points}
    for function in module.functions:
        users += [function, *function.parameters, *function.instructions()]
        used.update(operand for mode in function.execution_modes for operand in mode.operands)
        used.update(value for block in function.blocks for value in block.phi_inputs.values())
    for user in users:
        used.update(user.operands, [user.type], *(each.operands for each in user.decorations))
    return [each for each in (*module.functions, *module.globals) if each not in used]


def _drop_declarations(module: Module, unused: Sequence[Instruction]) -> None:
    gone = set(unused)
    module.functions = [each for each in module.functions if each not in gone]
    others = [each for each in unused if not (isinstance(each, Function) or effects.is_variable(each.op))]
    module.remove_globals(others)
    remove_variables(module, [each for each in unused if effects.is_variable(each.op)])


def _optional(module: Module) -> list[tuple[Instruction, Decoration]]:
    owners = [each for each in module.globals if not is_interned(each.op)]
    owners += [each for function in module.functions for each in function.instructions()]
    return [
        *[
            (owner, each)
            for owner in owners
            for each in owner.decorations
            if each.kind in _OPTIONAL_DECORATIONS
        ],
        *[
            (owner, each)
            for owner in module.functions
            for each in owner.execution_modes
            if each.kind in _OPTIONAL_MODES
        ],
    ]


def _undecorate(module: Module, sites: Sequence[tuple[Instruction, Decoration]]) -> None:
    for owner, gone in sites:
        if isinstance(owner, Function):
            owner.execution_modes = tuple(each for each in owner.execution_modes if each is not gone)
        else:
            owner.undecorate(gone.kind, gone.member)


def _shrink_workgroups(module: Module, chosen: Sequence[Function]) -> None:
    """One invocation cannot race, so then an index may become a constant."""
    for size in size_constants(module):
        move_size_to_modes(module, size)
    module.resolve()
    sizes = (ExecutionMode.LocalSize, ExecutionMode.LocalSizeId)
    for kernel in chosen:
        kernel.execution_modes = tuple(
            _SINGLE if each.kind in sizes else each for each in kernel.execution_modes
        )


def _known_defaults(module: Module) -> list[tuple[Instruction, int]]:
    found = []
    for each in module.globals:
        if effects.is_spec_constant(each.op) and each.type.op == op.TypeInt:
            with suppress(UnsupportedError):
                found.append((each, default_value(each)))
    return found


def _freeze(module: Module, defaults: Sequence[tuple[Instruction, int]]) -> None:
    """One by one, since the failure may need some to stay unknown to the optimizer."""
    for constant, bits in defaults:
        constant.replace_with(module.constant(constant.type, bits))
    module.resolve()


def _computed_defaults(module: Module) -> list[tuple[Instruction, int]]:
    return [(each, bits) for each, bits in _known_defaults(module) if each.op == op.SpecConstantOp]


def _forget_computation(module: Module, defaults: Sequence[tuple[Instruction, int]]) -> None:
    for constant, bits in defaults:
        constant.become(op.SpecConstant, [], number_words(constant.type, bits))


DROP_ENTRY_POINTS = Reduction("entry points go", lambda module: module.entry_points, _drop_entry_points)
DROP_DECLARATIONS = Reduction("declarations go", _unused, _drop_declarations)
SETTLE_CONSTANTS = (
    Reduction("constants are frozen", _known_defaults, _freeze),
    Reduction("constants are no longer computed", _computed_defaults, _forget_computation),
)
DROP_DECORATIONS = Reduction("decorations go", _optional, _undecorate)
SHRINK_WORKGROUPS = Reduction("workgroups shrink", kernels, _shrink_workgroups)
