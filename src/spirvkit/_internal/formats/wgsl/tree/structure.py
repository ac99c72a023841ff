"""From structured control flow to a tree of statements, with every jump spelled out.

No switch may fall through, or be left together with its loop. `jumps` then takes out the needless jumps.
"""

from __future__ import annotations

from spirvkit._internal.base.errors import InternalError
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.syntax.literals import literal
from spirvkit._internal.formats.wgsl.tree.statements import BREAK, CONTINUE, Body, If, Jump, Loop, Switch
from spirvkit._internal.formats.wgsl.types import scalar_name
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.spec import op


class BlockCode:
    """A block as statements, short of its branch."""

    def __init__(self) -> None:
        self.statements: Body = []
        self.chooser = Expression("")  # the condition or the selector
        self.copies: dict[Block, Body] = {}  # to the phis of each target
        self.carried: list[Variable] = []  # those of its own phis


class _Exits:
    """The blocks that are reached by running off the end of a body, by `break`, and by `continue`."""

    def __init__(self, end: Block | None, broken: Block | None, continued: Block | None) -> None:
        self.end = end
        self.broken = broken
        self.continued = continued

    def jump_to(self, target: Block) -> Body | None:
        """None if the target is no exit, and so comes next."""
        if target is self.end:
            return []
        if target is self.broken:
            return [Jump(BREAK)]
        return [Jump(CONTINUE)] if target is self.continued else None


def build_tree(function: Function, code: dict[Block, BlockCode]) -> Body:
    return _Builder(code).build(function.entry)


class _Builder:
    def __init__(self, code: dict[Block, BlockCode]) -> None:
        self._code = code
        self._pending: list[tuple[Block, Body, _Exits]] = []  # each block, and the body that it goes on

    def build(self, entry: Block) -> Body:
        root: Body = []
        self._pending.append((entry, root, _Exits(None, None, None)))
        room = len(self._code)
        while self._pending:
            room -= 1
            if room < 0:  # which would go on for ever
                raise InternalError("a block has two places in the tree of statements")
            block, body, exits = self._pending.pop()
            if block.merge is not None and block.continue_target is not None:
                self._add_loop(block, block.merge, block.continue_target, body, exits)
            else:
                self._add_block(block, block.merge, body, exits)
        return root

    def _add_loop(self, header: Block, merge: Block, step: Block, body: Body, exits: _Exits) -> None:
        loop = Loop(self._code[header].carried)
        body.append(loop)
        self._go_to(merge, body, exits)
        self._add_block(header, None, loop.body, _Exits(step, merge, step))
        if step is not header:
            self._pending.append((step, loop.continuing, _Exits(header, merge, None)))

    def _add_block(self, block: Block, merge: Block | None, body: Body, exits: _Exits) -> None:
        body += self._code[block].statements
        if block.terminator.op == op.Switch:
            self._add_switch(block, merge, body, exits)
        elif len(block.successors()) > 1:
            self._add_if(block, merge, body, exits)
        elif block.targets:
            # A selection with one arm is still left through its merge block.
            if merge is not None and block.targets[0] is not merge:
                body.append(
                    If(Expression("true"), self._arm(block, block.targets[0], _inside(exits, merge)), [])
                )
            else:
                self._follow(block, block.targets[0], body, exits)
                return
        if merge is not None:
            self._go_to(merge, body, exits)

    def _add_if(self, block: Block, merge: Block | None, body: Body, exits: _Exits) -> None:
        inner = exits if merge is None else _inside(exits, merge)
        if_true, if_false = [self._arm(block, target, inner) for target in block.targets]
        body.append(If(self._code[block].chooser, if_true, if_false))

    def _add_switch(self, block: Block, merge: Block | None, body: Body, exits: _Exits) -> None:
        default, *cases = block.targets
        scalar = scalar_name(block.terminator.operand.type)
        labels: dict[Block, list[str]] = {}
        for case, bits in zip(cases, block.terminator.literals, strict=True):
            if case is not default:
                labels.setdefault(case, []).append(literal(scalar, [bits]).text)
        labels[default] = []
        switch = Switch(self._code[block].chooser)
        body.append(switch)
        for case, selectors in labels.items():
            switch.labels.append(selectors)
            switch.bodies.append(self._arm(block, case, _Exits(merge, merge, exits.continued)))

    def _arm(self, source: Block, target: Block, exits: _Exits) -> Body:
        arm: Body = []
        self._follow(source, target, arm, exits)
        return arm

    def _follow(self, source: Block, target: Block, body: Body, exits: _Exits) -> None:
        body += self._code[source].copies.get(target, [])
        self._go_to(target, body, exits)

    def _go_to(self, target: Block, body: Body, exits: _Exits) -> None:
        jump = exits.jump_to(target)
        if jump is None:
            self._pending.append((target, body, exits))
        else:
            body += jump


def _inside(exits: _Exits, merge: Block) -> _Exits:
    return _Exits(merge, exits.broken, exits.continued)
