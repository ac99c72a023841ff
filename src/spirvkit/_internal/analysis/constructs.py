"""The nesting of selections, switches and loops in a structured function."""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.spec import op


class Construct:
    """`loop` is the innermost loop and `breakable` the innermost loop or switch, itself included."""

    def __init__(self, header: Block, merge: Block, parent: Construct | None) -> None:
        self.header = header
        self.merge = merge
        self.parent = parent
        self.is_loop = header.continue_target is not None
        self._is_breakable = self.is_loop or header.terminator.op == op.Switch
        self._outer_loop: Construct | None = None if parent is None else parent.loop
        self._outer_breakable: Construct | None = None if parent is None else parent.breakable

    @property
    def loop(self) -> Construct | None:
        return self if self.is_loop else self._outer_loop

    @property
    def breakable(self) -> Construct | None:
        return self if self._is_breakable else self._outer_breakable


class Constructs:
    """Needs the blocks in structural order, as `edges.tidy` leaves them."""

    def __init__(self, function: Function) -> None:
        cfg.number_blocks(function)
        self.all: list[Construct] = []  # outer before inner
        self._around: list[Construct | None] = []
        self._innermost: list[Construct | None] = []
        self._in_continue: list[bool] = []
        current: Construct | None = None
        continuing: Construct | None = None  # the outermost loop whose continue construct we are in
        for block in function.blocks:
            if current is not None and block is current.merge:
                if continuing is current:
                    continuing = None
                current = current.parent
            around = current
            if continuing is None and current is not None and block is current.header.continue_target:
                continuing = current
            if block.merge is not None:
                current = Construct(block, block.merge, current)
                self.all.append(current)
                if continuing is None and block.continue_target is block:
                    continuing = current
            self._around.append(around)
            self._innermost.append(current)
            self._in_continue.append(continuing is not None)

    def around(self, block: Block) -> Construct | None:
        """The innermost construct that holds a block, leaving aside the one it heads."""
        return self._around[block.index]

    def innermost(self, block: Block) -> Construct | None:
        """The construct in which the block's branch is taken."""
        return self._innermost[block.index]

    def in_continue(self, block: Block) -> bool:
        """Whether a block is in any continue construct, where the function may not be left."""
        return self._in_continue[block.index]
