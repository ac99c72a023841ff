"""`--robust-access` and `--check-bounds`.

They run before the optimizer, which may assume that no index is out of bounds. It then removes the guards
that it can prove idle, such as those of counted loops.
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.ranges import Ranges
from spirvkit._internal.analysis.workgroup_size import largest_size
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.inlining import Inliner
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.formats.binary.encoder import DEFAULT_RUST_SET
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.aborts.exits import aborting_blocks
from spirvkit._internal.passes.legalize.bounds.indices import INDEXING, IndexGuard
from spirvkit._internal.passes.legalize.bounds.policies import Policy, abort_outside, clamp
from spirvkit._internal.passes.legalize.bounds.texels import TEXEL_ACCESSES, guard_texel
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import op


def robust_access(module: Module, context: Context) -> bool:
    return _guard_all(module, context, clamp)


def check_bounds(module: Module, context: Context) -> bool:
    changed = _guard_all(module, context, abort_outside)
    if any(map(aborting_blocks, module.functions)):
        module.rust_set = module.rust_set or DEFAULT_RUST_SET
    return run_passes("lower-aborts", module, context) or changed


def _guard_all(module: Module, context: Context, policy: Policy) -> bool:
    if not module.is_shader:
        message = "an OpenCL kernel does not say how long its buffers are, so its bounds cannot be kept"
        raise UnsupportedError(Diagnostic("opencl-module", message, "compile the kernels with clspv"))
    changed = _inline_unsized_arrays(module)
    size = largest_size(module)
    for function in module.functions:
        if any(each.op in INDEXING or each.op in TEXEL_ACCESSES for each in function.instructions()):
            changed = edges.tidy(module, function) or changed
            changed = _guard(Builder(module, function), Ranges(function, size), policy, context) or changed
    return changed


def _guard(builder: Builder, ranges: Ranges, policy: Policy, context: Context) -> bool:
    indices = IndexGuard(builder, ranges, policy, context)
    changed = False
    for block in builder.take_blocks():
        for instruction in builder.rebuild(block):
            builder.location = instruction.location
            before = instruction.operands.copy()
            if instruction.op in INDEXING:
                indices.guard(instruction, block)
            elif instruction.op in TEXEL_ACCESSES:
                guard_texel(builder, policy, instruction)
            changed = changed or instruction.operands != before or builder.block is not block
            builder.keep(instruction)
        builder.finish()
    keep_handles_local(builder.function)
    return changed


def _inline_unsized_arrays(module: Module) -> bool:
    """Only the caller has the block that knows the length of such an argument."""
    takers = {each for each in module.functions if each.blocks and any(map(_is_unsized, each.parameters))}
    if takers:
        inliner = Inliner(module, lambda call: call.callee in takers)
        module.functions = [
            each for each in module.functions if each not in takers or calls.is_exported(each)
        ]
        for function in module.functions:
            inliner.expand(function)
    return bool(takers)


def _is_unsized(parameter: Instruction) -> bool:
    return parameter.type.op == op.TypePointer and parameter.type.pointee.op == op.TypeRuntimeArray
