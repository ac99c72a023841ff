"""Make each pointer in the block that uses it, and make it afresh for each atomic operation.

A front end keeps a value that outlives its WGSL scope in a variable, which cannot hold a pointer, and
Tint finds an atomic's variable only through a pointer that has no other use.

    loop { %p = OpAccessChain %data %i; ... }     =>     loop { ... }
    OpStore %p %x                                        OpStore (OpAccessChain %data %i) %x
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import redirect, rewrite
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects
from spirvkit._internal.spec.families import ATOMICS


def localize_pointers(module: Module, context: Context) -> bool:
    homes: dict[Instruction, Block] = {}
    chosen: set[Instruction] = set()
    for function in module.functions:
        for block in function.blocks:
            for each in block.body:
                if each.operands and each.pointer in homes:
                    if effects.is_access_chain(each.op):  # one chain from the variable needs no other pointer
                        each.operands = each.pointer.operands + each.indices
                    elif homes[each.pointer] is not block or each.op in ATOMICS:
                        chosen.add(each)
                if effects.is_access_chain(each.op):
                    homes[each] = block
    return rewrite(module, chosen, _with_own_pointer) or len(homes) > 0


def _with_own_pointer(builder: Builder, use: Instruction) -> Instruction:
    return redirect(use, builder.keep(use.pointer.clone()))
