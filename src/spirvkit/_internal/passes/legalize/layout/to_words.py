"""Turn storage buffers or workgroup variables into plain words, whatever their layout.

Views of the same memory become one variable.

    buffer A { float f[]; };  buffer B { uvec4 v[]; };     =>     buffer A { uint words[]; };
    f[i] = float(v[j].y);                                         words[i] = bits(float(words[4 * j + 1]));
"""

from __future__ import annotations

from spirvkit._internal.analysis.layout import Layouter, array_stride
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_unused_declarations
from spirvkit._internal.ir import types
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout import words
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, is_unbounded, record_rewrite
from spirvkit._internal.passes.legalize.layout.flatten import flatten
from spirvkit._internal.passes.legalize.layout.words import Flattening
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass


def to_words(module: Module, context: Context, memories: list[list[Buffer]], reason: str) -> None:
    """Each memory is a list of all its traced views. The first stays, with its binding and its name."""
    from spirvkit._internal.reflection.describe import block_layout  # which is slow to import

    plans: list[Flattening] = []
    for views in memories:
        is_shared = views[0].variable.storage_class == StorageClass.Workgroup
        block = _workgroup_block(views) if is_shared else _storage_block(views)
        plans += [Flattening(each, block, False, reason) for each in views]
        if not all(each.variable.has(Decoration.NonWritable) for each in views):
            views[0].variable.undecorate(Decoration.NonWritable)
        views[0].variable.operands = [value for each in views for value in each.variable.operands][:1]
        for each in [] if is_shared else views:
            record_rewrite(context, each, reason, True, block.size(), block_layout(each.block))
    flatten(module, plans, may_bitcast_halves=False, are_apart=True)
    remove_unused_declarations(module)


def _storage_block(views: list[Buffer]) -> words.FlatBlock:
    is_open = any(is_unbounded(each.block) for each in views)
    end = None if is_open else max([Layouter().size(each.block) or 0 for each in views])
    return words.FlatBlock(words.ARRAY, StorageClass.StorageBuffer, 0, end)


def _workgroup_block(views: list[Buffer]) -> words.FlatBlock:
    layouter = Layouter()
    held = [each.variable.type.pointee for each in views]
    end = max([layouter.size(each) or layouter.padded_size(each) for each in held])
    block = words.FlatBlock(words.BARE, StorageClass.Workgroup, 0, end)
    if held[0].op == op.TypeArray and types.part_count(held[0]) == types.UNKNOWN:
        block.end = array_stride(held[0]) or layouter.natural_stride(held[0])
        block.repeats = held[0].length
    return block
