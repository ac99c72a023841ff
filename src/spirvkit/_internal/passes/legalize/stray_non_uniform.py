"""Drop `NonUniform` from a module that does not declare the capability for it.

rust-gpu marks every use of an image so, and leaves it to its linker to take the marks off again.

    OpDecorate %texel NonUniform     =>     (nothing)
"""

from __future__ import annotations

from spirvkit._internal.analysis.legality import stray_non_uniform
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec.enums import Decoration


def drop_stray_non_uniform(module: Module, context: Context) -> bool:
    marked = stray_non_uniform(module)
    for each in marked:
        each.undecorate(Decoration.NonUniform)
    module.resolve()  # a constant may now equal another
    return len(marked) > 0
