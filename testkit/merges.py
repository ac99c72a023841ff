"""Taking the structure out of a module's control flow, for the structurizer to find again."""

from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write


def without_merges(spirv, keep=lambda: False):
    """None if the module has no merge instruction."""
    module = read(spirv)
    headers = [block for function in module.functions for block in function.blocks if block.merge is not None]
    for header in headers:
        if not keep():
            header.clear_merge()
    return write(module) if headers else None
