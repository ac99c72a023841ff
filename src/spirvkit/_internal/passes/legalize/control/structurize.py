"""Give structured control flow to the shader functions that lack merge instructions.

Any graph is accepted. No block is copied, and each edge adds a bounded number of blocks. Paths that
meet in the input meet at a merge block in the output, before any code that they share.

    a: if p goto b else goto d          if p { b; if q { c; route = e } else { route = d } }
    b: if q goto c else goto d    =>    else { route = d }
    c: goto e                           if route == d { d }
    d: goto e                           e

Phis become variables, so that edges move freely (`phis`). Cycles get one entry each (`irreducible`),
then one header and one latch (`loops`). Each block gets its place in the nesting (`placement`), values
that leave a loop become variables too (`exit_values`), branches are rewired to match (`nesting`), and
the values go back to SSA form.
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.context import Context
from spirvkit._internal.edit.repair import restore_dominance
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.control.detect import unstructured_functions
from spirvkit._internal.passes.legalize.control.exit_values import carry_exit_values
from spirvkit._internal.passes.legalize.control.irreducible import make_reducible
from spirvkit._internal.passes.legalize.control.loops import DeclaredLoop, shape_loops
from spirvkit._internal.passes.legalize.control.nesting import nest
from spirvkit._internal.passes.legalize.control.phis import demote_phis
from spirvkit._internal.passes.legalize.control.placement import Placement


def structurize(module: Module, context: Context) -> bool:
    functions = unstructured_functions(module)
    for function in functions:
        structurize_function(module, function)
    return len(functions) > 0


def structurize_function(module: Module, function: Function) -> None:
    """Merges already there count as hints. No call or exit ends up in a continue construct."""
    declared = _take_merges(function)
    own_variables = function.variables
    function.variables = []
    builder = Builder(module, function)
    _simplify_edges(function)
    demote_phis(builder)
    make_reducible(builder)
    declared = shape_loops(function, declared)
    placement = Placement(function, declared)
    carry_exit_values(builder, placement)
    nest(builder, placement)
    restore_dominance(module, function)
    promote_locals(module, function)
    function.variables = own_variables + function.variables


def _take_merges(function: Function) -> dict[Block, DeclaredLoop]:
    """A selection's control mask stays on its block, where a new merge finds it."""
    declared: dict[Block, DeclaredLoop] = {}
    for block in function.blocks:
        if block.merge is not None and block.continue_target is not None:
            declared[block] = DeclaredLoop(block.merge, block.control)
            block.clear_merge()
        block.merge = None
    return declared


def _simplify_edges(function: Function) -> None:
    """Drop unreachable blocks and forks with one way out, and have nothing lead to the entry."""
    function.blocks = cfg.reverse_postorder(function)
    for block in function.blocks:
        if len(block.targets) > 0 and len(block.successors()) == 1:
            block.jump(block.targets[0])
    if any(function.entry in block.targets for block in function.blocks):
        entry = Block()
        entry.jump(function.entry)
        function.blocks.insert(0, entry)
