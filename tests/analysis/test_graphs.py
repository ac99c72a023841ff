from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.ir.core import NO_TYPE, Block, Function


def test_a_graph_is_kept_until_an_edge_or_the_order_changes():
    function = Function(NO_TYPE)
    entry, middle, end = function.blocks = [Block(), Block(), Block()]
    entry.jump(middle)
    middle.jump(end)
    assert graph_of(function) is graph_of(function)
    assert graph_of(function).dominators().parent(end) is middle

    entry.targets[0] = end
    assert graph_of(function).dominators().parent(end) is entry
    function.blocks[1:] = end, middle
    assert graph_of(function).predecessors() == [[], [entry, middle], []]
    entry.merge = end
    assert [each.header for each in graph_of(function).constructs().all] == [entry]
