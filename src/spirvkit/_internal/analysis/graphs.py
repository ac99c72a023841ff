"""The analyses of a function's graph, each made once for as long as the graph stays the same.

Every use compares the graph with a record of it, so no pass has to say when it has changed one. What a
`Graph` gives is shared, and must not be edited.
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.spec import op


class _Node:
    """All that the analyses read of a block."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.targets = block.targets.copy()
        self.merge = block.merge
        self.continue_target = block.continue_target
        self.is_switch = block.terminator.op == op.Switch

    def describes(self, block: Block) -> bool:
        return (
            self.block is block
            and self.merge is block.merge
            and self.continue_target is block.continue_target
            and self.is_switch == (block.terminator.op == op.Switch)
            and self.targets == block.targets
        )


class Graph:
    """Ask it before the function changes."""

    def __init__(self, function: Function) -> None:
        self.unreachable: list[Block] | None = None  # known once `edges.tidy` has ordered the blocks
        self._function = function
        self._nodes = [_Node(block) for block in function.blocks]
        self._dominators: Dominators | None = None
        self._constructs: Constructs | None = None
        self._predecessors: list[list[Block]] | None = None

    def is_current(self) -> bool:
        blocks = self._function.blocks
        if len(blocks) != len(self._nodes):
            return False
        for position, node in enumerate(self._nodes):
            if not node.describes(blocks[position]):
                return False
        return True

    def dominators(self) -> Dominators:
        if self._dominators is None:
            self._dominators = Dominators(self._function)
        return self._dominators

    def constructs(self) -> Constructs:
        if self._constructs is None:
            self._constructs = Constructs(self._function)
        return self._constructs

    def predecessors(self) -> list[list[Block]]:
        if self._predecessors is None:
            self._predecessors = cfg.predecessors(self._function)
        return self._predecessors


def known_graph(function: Function) -> Graph | None:
    """This also numbers the blocks."""
    cfg.number_blocks(function)
    graph = function.graph
    return graph if isinstance(graph, Graph) and graph.is_current() else None


def graph_of(function: Function) -> Graph:
    graph = known_graph(function)
    if graph is None:
        graph = function.graph = Graph(function)
    return graph
