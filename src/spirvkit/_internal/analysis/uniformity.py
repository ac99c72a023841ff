"""Which values and which branches may differ between invocations, by the rules of WGSL.

Those rules are cruder than the truth. What they call varying is: every input but a few built-ins, all
memory outside the function that can be written, and whatever is computed from those or under a branch on
them. Control is uniform again after a construct only if nothing jumps out of it.

Each function becomes a graph of what depends on what. A call sees only a summary of its callee, so the
work is linear. This is cruder than WGSL in one way: a local variable varies everywhere if it does anywhere.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.constructs import Construct, Constructs
from spirvkit._internal.analysis.pointers import locate, root_of
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass

# The bits of `Node.causes`. Each parameter has one more, from the left of these on.
_ALWAYS: Final = 1
_CALL_SITE: Final = 2
_FIRST_PARAMETER: Final = 4

_UNIFORM_BUILT_INS: Final = (BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups, BuiltIn.NumSubgroups)
_READ_ONLY: Final = (StorageClass.Uniform, StorageClass.UniformConstant, StorageClass.PushConstant)


class Node:
    """A value, or control at some point. It varies if any of its sources does."""

    def __init__(self, instruction: Instruction | None, causes: int) -> None:
        self.instruction = instruction
        self.causes = causes  # what it depends on outside the graph
        self.users: list[Node] = []

    def follow(self, source: Node) -> None:
        source.users.append(self)


class Flow:
    """Control around one construct."""

    def __init__(self, construct: Construct, depth: int, before: Node, end: Node) -> None:
        self.construct = construct
        self.depth = depth  # of a construct in no other, 1
        self.before = before
        self.end = end  # on all the ways out, or round again
        self.outermost = depth  # the least depth that a jump from inside goes to; for a return, 0
        self.repeats = False

    @property
    def is_escaped(self) -> bool:
        return self.outermost < self.depth


class Graph:
    """One function. Its blocks must be in structural order."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.constructs = Constructs(function)
        self.nodes: list[Node] = []
        self.values: dict[Instruction, Node] = {}  # a local variable stands for what it holds
        self.entering = [self.node() for _ in function.blocks]  # control in each block
        self.leaving: list[Node] = []  # control once each block has chosen its target
        self.flows: dict[Construct, Flow] = {}
        self.result = self.node()
        self.calls: dict[Instruction, Node] = {}  # control at each
        self.varying_causes = _ALWAYS  # and those that vary at some call
        for position, parameter in enumerate(function.parameters):
            self.node(parameter, _FIRST_PARAMETER << position)
        for each in function.instructions():
            self.node(each)

    def node(self, instruction: Instruction | None = None, causes: int = 0) -> Node:
        made = Node(instruction, causes)
        self.nodes.append(made)
        if instruction is not None:
            self.values[instruction] = made
        return made

    def varies(self, node: Node) -> bool:
        return node.causes & self.varying_causes != 0

    def varies_in(self, block: Block) -> bool:
        return self.varies(self.entering[block.index])

    def value_varies(self, value: Instruction) -> bool:
        node = self.values.get(value)
        return node is not None and self.varies(node)

    def stranded_barriers(self) -> list[Instruction]:
        """Those that WGSL refuses."""
        return [
            each
            for block in self.function.blocks
            if self.varies_in(block)
            for each in block.body
            if each.op == op.ControlBarrier
        ]


def analyze(
    module: Module, uniform_loads: set[Instruction], soft_kills: set[Block], keeps_edges: bool = False
) -> dict[Function, Graph]:
    """`uniform_loads` vary only as their pointers do. `soft_kills` discard and then carry on.

    The edges are cycles, which would leave the module to the collector. Only `relied_on` needs them.
    """
    graphs: dict[Function, Graph] = {}
    for function in calls.callees_first(module):
        graph = Graph(function)
        _connect_control(graph, soft_kills)
        _connect_values(module, graph, graphs, uniform_loads)
        _spread(graph.nodes)
        if not keeps_edges:
            for each in graph.nodes:
                each.users.clear()
        graphs[function] = graph
    for graph in reversed(graphs.values()):
        for call in graph.calls:
            callee = graphs[call.callee]
            for position, node in enumerate(_passed(graph, call)):
                if node is not None and graph.varies(node):
                    callee.varying_causes |= _CALL_SITE << position
    return graphs


def relied_on(graph: Graph, nodes: list[Node]) -> set[Node]:
    """These nodes, and all that they depend on."""
    sources: dict[Node, list[Node]] = {each: [] for each in graph.nodes}
    for each in graph.nodes:
        for user in each.users:
            sources[user].append(each)
    found = set(nodes)
    pending = nodes.copy()
    while pending:
        for source in sources[pending.pop()]:
            if source not in found:
                found.add(source)
                pending.append(source)
    return found


def _spread(nodes: list[Node]) -> None:
    pending = [each for each in nodes if each.causes]
    while pending:
        node = pending.pop()
        for user in node.users:
            if node.causes & ~user.causes:
                user.causes |= node.causes
                pending.append(user)


# Values.


def _connect_values(
    module: Module, graph: Graph, callees: dict[Function, Graph], uniform_loads: set[Instruction]
) -> None:
    function, values = graph.function, graph.values
    for block in function.blocks:
        control = graph.entering[block.index]
        for each in block.body:
            node = values[each]
            node.follow(control)
            if each.op == op.FunctionCall:
                graph.calls[each] = control
                _connect_call(graph, each, callees[each.callee])
                continue
            _follow_all(graph, node, each.operands)
            if each.op == op.Store:
                _assign(graph, each.pointer, node)
            elif not effects.is_pure(each.op) and each not in uniform_loads and _varies_itself(module, each):
                node.causes = _ALWAYS


def _follow_all(graph: Graph, node: Node, operands: list[Instruction]) -> None:
    for operand in operands:
        source = graph.values.get(operand)
        if source is not None:
            node.follow(source)


def _assign(graph: Graph, pointer: Instruction, source: Node) -> None:
    variable = graph.values.get(root_of(pointer))
    if variable is not None:
        variable.follow(source)


def _varies_itself(module: Module, instruction: Instruction) -> bool:
    opcode = instruction.op
    if opcode == op.Load:
        return not _holds_uniform_values(module, root_of(instruction.pointer))
    if opcode == op.ImageRead:
        return not locate(module, instruction.operands[0]).variable.has(Decoration.NonWritable)
    if opcode == op.ImageGather or opcode == op.ImageDrefGather:
        return False
    return effects.is_convergent(opcode) or not effects.only_computes(opcode)


def loads_fixed_value(module: Module, instruction: Instruction) -> bool:
    """Whether it reads memory that never changes, and is the same for the whole workgroup."""
    if instruction.op != op.Load or instruction.pointer.type.storage_class == StorageClass.Function:
        return False
    return _holds_uniform_values(module, root_of(instruction.pointer))


def _holds_uniform_values(module: Module, root: Instruction) -> bool:
    storage = root.type.storage_class
    if storage == StorageClass.Input:
        built_in = root.decoration_value(Decoration.BuiltIn)
        if built_in == BuiltIn.SubgroupSize:
            return all(each.model == ExecutionModel.GLCompute for each in module.entry_points)
        return built_in in _UNIFORM_BUILT_INS
    if storage == StorageClass.StorageBuffer:
        return root.has(Decoration.NonWritable)
    return storage == StorageClass.Function or storage in _READ_ONLY


def _passed(graph: Graph, call: Instruction) -> list[Node | None]:
    """What stands for each cause in the callee, from `_CALL_SITE` on. Constants have no node."""
    control: Node | None = graph.calls[call]
    return [control] + [graph.values.get(each) for each in call.arguments]


def _connect_call(graph: Graph, call: Instruction, callee: Graph) -> None:
    passed = _passed(graph, call)
    _apply_summary(graph.values[call], callee.result.causes, passed)
    for argument, parameter in zip(call.arguments, callee.function.parameters, strict=True):
        if argument.type.op == op.TypePointer:
            written = graph.node()
            _apply_summary(written, callee.values[parameter].causes | _CALL_SITE, passed)
            _assign(graph, argument, written)


def _apply_summary(node: Node, causes: int, passed: list[Node | None]) -> None:
    node.causes |= causes & _ALWAYS
    for position, source in enumerate(passed):
        if source is not None and causes & (_CALL_SITE << position):
            node.follow(source)


# Control.


def _connect_control(graph: Graph, soft_kills: set[Block]) -> None:
    constructs, entering, flows = graph.constructs, graph.entering, graph.flows
    entering[0].causes = _CALL_SITE
    reached = {graph.function.entry}
    for block in graph.function.blocks:
        inside = constructs.innermost(block)
        if inside is not None and inside.header is block:
            _open(graph, inside)
        leaving = graph.values[block.terminator]
        graph.leaving.append(leaving)
        leaving.follow(entering[block.index])
        if block.terminator.op == op.ReturnValue:
            graph.result.follow(leaving)
            _follow_all(graph, graph.result, block.terminator.operands)
        else:
            _follow_all(graph, leaving, block.terminator.operands)
        if block not in reached:
            continue
        for target in block.successors():
            reached.add(target)
            for phi in target.phis:
                graph.values[phi].follow(leaving)
                _follow_all(graph, graph.values[phi], [block.phi_inputs[phi]])
            _connect_edge(graph, inside, leaving, target)
        if inside is not None and not block.targets:
            flow = flows[inside]
            flow.end.follow(leaving)
            if block.terminator.op != op.Unreachable and block not in soft_kills:
                flow.outermost = 0
            elif inside.loop is not None:
                flows[inside.loop].repeats = True  # the text has no jump here
    for construct in reversed(constructs.all):
        _close(graph, flows[construct])


def _open(graph: Graph, construct: Construct) -> None:
    depth = 1 if construct.parent is None else graph.flows[construct.parent].depth + 1
    before = graph.entering[construct.header.index]
    graph.flows[construct] = Flow(construct, depth, before, graph.node())
    if construct.is_loop:
        # What leads to the header later is what leads round again.
        graph.entering[construct.header.index] = graph.node()
        graph.entering[construct.header.index].follow(before)


def _connect_edge(graph: Graph, inside: Construct | None, leaving: Node, target: Block) -> None:
    left = None if inside is None else _construct_left(inside, target)
    if inside is None or left is None:
        graph.entering[target.index].follow(leaving)
        return
    flow = graph.flows[inside]
    flow.end.follow(leaving)
    flow.outermost = min(flow.outermost, graph.flows[left].depth)
    if target is not left.merge:
        graph.flows[left].repeats = True


def _construct_left(inside: Construct, target: Block) -> Construct | None:
    """The construct that an edge ends, breaks from or continues. None if it only leads onwards."""
    if target is inside.merge:
        return inside
    if inside.breakable is not None and target is inside.breakable.merge:
        return inside.breakable
    loop = inside.loop
    if loop is not None and (target is loop.merge or target is loop.header):
        return loop
    return loop if loop is not None and target is loop.header.continue_target else None


def _close(graph: Graph, flow: Flow) -> None:
    construct = flow.construct
    header = construct.header
    if header.continue_target is not None:
        _before(graph, header.continue_target, construct).follow(graph.entering[header.index])
        if flow.repeats:
            graph.entering[header.index].follow(flow.end)
    flow.end.follow(flow.before)
    _before(graph, construct.merge, construct).follow(flow.end if flow.is_escaped else flow.before)
    if flow.is_escaped and construct.parent is not None:
        around = graph.flows[construct.parent]
        around.end.follow(flow.end)
        around.outermost = min(around.outermost, flow.outermost)


def _before(graph: Graph, block: Block, coming_from: Construct) -> Node:
    """Control on arriving at a block, which may itself head a construct."""
    headed = graph.constructs.innermost(block)
    if headed is not None and headed.header is block and headed is not coming_from:
        return graph.flows[headed].before
    return graph.entering[block.index]
