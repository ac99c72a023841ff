"""Inline the calls that pass textures, samplers or pointers to globals, so that each use names its variable.

Calls that pass one local twice are inlined too, since WGSL forbids such aliases, and so are
those with very many arguments.

    float tap(sampler2D s) { return texture(s, uv).r; }     =>     x = texture(albedo, uv).r;
    x = tap(albedo);
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit.inlining import inline_calls
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass

_LARGEST_GROWTH: Final = 1 << 20  # instructions
_MOST_ARGUMENTS: Final = 200  # WGSL takes 255, and the inputs that the callee reads are among them


def inline_resource_calls(module: Module, context: Context) -> bool:
    check_growth(module, _must_inline, "pass resources", "use the resources as globals")
    changed = False
    functions = list(dict.fromkeys([each.function for each in module.entry_points]))
    seen = set(functions)
    for function in functions:
        changed = inline_calls(module, function, _must_inline) or changed
        if not all(types.is_plain_data(each.type.pointee) for each in function.variables):
            changed = promote_locals(module, function) or changed
        for call in calls.calls_in(function):
            if _must_inline(call):
                raise refusal(
                    "call-not-inlinable",
                    call,
                    "way to pass a resource to this call",
                    "move the call out of the loop's step",
                )
            if call.callee not in seen:
                seen.add(call.callee)
                functions.append(call.callee)
    module.functions = [each for each in module.functions if each in seen]
    return changed


def _must_inline(call: Instruction) -> bool:
    if len(call.arguments) > _MOST_ARGUMENTS:
        return True
    if call.type.op != op.TypeVoid and not types.is_plain_data(call.type):
        return True
    roots: set[Instruction] = set()
    for argument in call.arguments:
        held = argument.type
        if held.op == op.TypePointer and not types.is_plain_data(held):
            root = root_of(argument)
            if held.storage_class != StorageClass.Function or root is not argument or root in roots:
                return True
            roots.add(root)
            held = held.pointee
        if not types.is_plain_data(held):
            return True
    return False


def check_growth(module: Module, is_inlined: Callable[[Instruction], bool], reason: str, remedy: str) -> None:
    """Refuse before inlining, if that would make a small module huge."""
    sizes: dict[Function, int] = {}
    own_sizes = 0
    for function in calls.callees_first(module):
        sizes[function] = sum([len(block.body) + 1 for block in function.blocks])
        own_sizes += sizes[function]
        for call in calls.calls_in(function):
            sizes[function] += sizes[call.callee] if is_inlined(call) else 0
            if sizes[function] > own_sizes + _LARGEST_GROWTH:
                raise refusal("inlining-too-large", call, f"room for so many calls that {reason}", remedy)
