"""Run several copies of a kernel in one invocation, so that they meet at each barrier.

The copies share the branches that lead to barriers, so those must be the same for the whole workgroup. A
*stretch* is a construct that has no barrier and ends only at its merge. Each copy runs its own, in turn.

    for (s = 256; s > 0; s /= 2) {            for (s = 256; s > 0; s /= 2) {
        if (i < s) add(i, s);          =>         if (i0 < s) add(i0, s);
        barrier();                                if (i1 < s) add(i1, s);
    }                                             barrier();
                                              }
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.calls import GlobalUsage, calls_in, globals_used
from spirvkit._internal.analysis.constructs import Construct, Constructs
from spirvkit._internal.analysis.reach import Reach
from spirvkit._internal.analysis.uniformity import Graph, analyze
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.edit.inlining import inline_calls
from spirvkit._internal.edit.merge_blocks import merge_blocks
from spirvkit._internal.edit.returns import unify_returns
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.resources.calls import check_growth
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Scope, StorageClass


def is_meeting(instruction: Instruction) -> bool:
    """A barrier for more than a subgroup."""
    return instruction.op == op.ControlBarrier and instruction.operands[0].bits != Scope.Subgroup


def prepare(module: Module, kernel: Function) -> bool:
    """Inline the calls that copies cannot share, and say whether the kernel can be interleaved."""
    barriers, used = Reach(module, frozenset([op.ControlBarrier])), GlobalUsage()
    with_state = {
        function
        for function in module.functions
        if any(each.storage_class in (StorageClass.Private, StorageClass.Input) for each in used.of(function))
    }

    def must_inline(call: Instruction) -> bool:
        return call.callee in with_state or barriers.includes(call)

    check_growth(module, must_inline, "a large workgroup makes", "use a smaller workgroup")
    inline_calls(module, kernel, must_inline)
    promote_locals(module, kernel)
    _enclose_tail(module, kernel)
    graph = _graph(module, kernel)
    own = {block for each in _stretches(graph) for block in _blocks_of(kernel, each)}
    branches = [each.terminator for each in kernel.blocks if each not in own and len(each.successors()) > 1]
    return not any(map(must_inline, calls_in(kernel))) and not any(map(graph.value_varies, branches))


def interleave(module: Module, kernel: Function, turn: Instruction, count: int) -> None:
    """In each copy its number takes the place of `turn`, and the private variables are its own."""
    stretches = _set_apart(module, kernel)
    privates = [each for each in globals_used(kernel) if each.storage_class == StorageClass.Private]
    cloners = [Cloner() for _ in range(count)]
    variables: list[Instruction] = []
    for number, cloner in enumerate(cloners):
        cloner.copies[turn] = module.uint(number)
        module.globals += cloner.clone_all(privates if number else [])
        variables += cloner.clone_all(kernel.variables)
        cloner.clone_blocks(kernel.blocks)

    own = {block for _, blocks in stretches for block in blocks}
    joined = [_join(block, cloners) for block in kernel.blocks if block not in own]
    for before, blocks in stretches:
        _chain(cloners[0].block(before), blocks[0], blocks[-1], cloners)
        joined += [cloner.block(each) for cloner in cloners for each in blocks]
    kernel.variables, kernel.blocks = variables, joined
    merge_blocks(module, kernel)


def _enclose_tail(module: Module, kernel: Function) -> None:
    """Make a stretch of all that follows the last barrier, since some invocations often return there."""
    edges.tidy(module, kernel)
    constructs = Constructs(kernel)
    last = max([each.index for each in kernel.blocks if any(map(is_meeting, each.body))], default=0)
    for block in kernel.blocks[last:]:
        if constructs.around(block) is None and block.continue_target is None:
            kept = max([at + 1 for at, each in enumerate(block.body) if is_meeting(each)], default=0)
            tail = Function(kernel.type)
            tail.blocks = [Block(), *kernel.blocks[block.index + 1 :]]
            block.body, tail.entry.body = block.body[:kept], block.body[kept:]
            tail.entry.take_exit(block)
            kernel.blocks = kernel.blocks[: block.index + 1]
            unify_returns(module, tail)
            block.jump(tail.entry)
            kernel.blocks += tail.blocks
            kernel.variables += tail.variables
            return


def _graph(module: Module, kernel: Function) -> Graph:
    for each in module.functions:
        edges.tidy(module, each)
    return analyze(module, set(), set())[kernel]


def _stretches(graph: Graph) -> list[Construct]:
    """Only the outermost."""
    meetings_before = [0]
    for block in graph.function.blocks:
        meetings_before.append(meetings_before[-1] + any(map(is_meeting, block.body)))
    found: list[Construct] = []
    for each in graph.constructs.all:
        start = each.header.index if each.is_loop else each.header.index + 1
        is_inside = len(found) > 0 and each.header.index < found[-1].merge.index
        has_meeting = meetings_before[start] < meetings_before[each.merge.index]
        if not (is_inside or has_meeting or graph.flows[each].is_escaped):
            found.append(each)
    return found


def _blocks_of(kernel: Function, construct: Construct) -> list[Block]:
    return kernel.blocks[construct.header.index : construct.merge.index]


def _set_apart(module: Module, kernel: Function) -> list[tuple[Block, list[Block]]]:
    """For each stretch, the one block before it, and its blocks. Those end in a merge block of its own."""
    constructs = _stretches(_graph(module, kernel))
    predecessors = cfg.predecessors(kernel)
    stretches = [_blocks_of(kernel, each) for each in constructs]
    ends: dict[Block, Block] = {}  # by the merge that each now comes before
    for each, blocks in zip(constructs, stretches, strict=True):
        sources = [one for one in blocks if each.merge in one.targets]
        each.header.merge = ends[each.merge] = edges.join_edges(sources, each.merge)
        blocks.append(ends[each.merge])

    starts: dict[Block, Block] = {}  # by the header whose place each takes
    for each, blocks in zip(constructs, stretches, strict=True):
        header = each.header
        if each.is_loop:
            sources = [one for one in predecessors[header.index] if one.index < header.index]
            starts[header] = edges.join_edges([ends[header]] if header in ends else sources, header)
        else:
            starts[header], blocks[0] = header, Block()
            blocks[0].take_exit(header)
            header.jump(blocks[0])
    for block in [each for each in kernel.blocks if each not in starts]:
        block.merge = block.merge and starts.get(block.merge, block.merge)
        block.continue_target = block.continue_target and starts.get(
            block.continue_target, block.continue_target
        )
    added = [*starts.values(), *[each for blocks in stretches for each in blocks]]
    kernel.blocks = list(dict.fromkeys(kernel.blocks + added))
    return list(zip(starts.values(), stretches, strict=True))


def _join(block: Block, cloners: list[Cloner]) -> Block:
    """The first copy of a shared block takes over the work of the others."""
    copies = [each.block(block) for each in cloners]
    meetings = [position for position, each in enumerate(block.body) if is_meeting(each)]
    body: list[Instruction] = []
    for previous, end in zip([-1, *meetings], [*meetings, len(block.body)], strict=True):
        body += [each for copy in copies for each in copy.body[previous + 1 : end]]
        body += copies[0].body[end : end + 1]
    first = copies[0]
    first.phis, first.body = [phi for copy in copies for phi in copy.phis], body
    first.phi_inputs = {phi: value for copy in copies for phi, value in copy.phi_inputs.items()}
    return first


def _chain(before: Block, start: Block, end: Block, cloners: list[Cloner]) -> None:
    """Let each copy of a stretch lead to the next, and the last to where the first did."""
    ends = [each.block(end) for each in cloners]
    inputs = {phi: value for block in (before, *ends) for phi, value in block.phi_inputs.items()}
    targets = [*[each.block(start) for each in cloners[1:]], *ends[0].targets]
    for block, target in zip(ends, targets, strict=True):
        block.jump(target)
        block.phi_inputs = {phi: inputs[phi] for phi in target.phis}
