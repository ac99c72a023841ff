"""The rules for pointers and handles that spirv-val leaves out."""

from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.spec import effects, op


def stray_handles(spirv):
    """The instructions that use an image or sampler from another block, or choose one."""
    found = []
    for function in read(spirv).functions:
        for block in function.blocks:
            own = {*function.parameters, *block.body}
            found += [each for each in block.phis if _is_handle(each)]
            for each in block.body:
                handles = [] if effects.is_debug(each.op) else filter(_is_handle, each.operands)
                if any(handle not in own or each.op in (op.Select, op.Store) for handle in handles):
                    found.append(each)
    return found


def _is_handle(value):
    return value.type.op in (op.TypeImage, op.TypeSampler, op.TypeSampledImage)
