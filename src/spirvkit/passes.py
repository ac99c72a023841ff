"""What a pass of your own works with. docs/python-api.md is the manual.

    def no_discard(module: Module, context: Context) -> bool: ...

    spirvkit.optimize(data, spirvkit.Options(passes=[no_discard, "O"]))

Of these classes, the attributes and methods that the manual lists are public.
"""

from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.pointers import origins, root_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.constants import number
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, op

__all__ = [
    "Block",
    "Builder",
    "Context",
    "Dominators",
    "EntryPoint",
    "Function",
    "Instruction",
    "Module",
    "TypeConverter",
    "enums",
    "number",
    "op",
    "origins",
    "root_of",
]
