"""Random control-flow graphs as shaders, and a plain walk of them that gives the right answers.

A graph is a list of successor lists; node 0 is the start. Each invocation carries a hash that every
node stirs, and that picks the next edge. A node with one way in also mixes in a value that its
predecessor computed, so that values cross edges without a phi.
"""

import math
import random

from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit.build import ModuleBuilder, array, u32

LANES = 4  # no Vulkan driver that we test on has smaller subgroups
_SUBGROUP, _REDUCE = 3, 0


def random_graph(rng, size, backward=0.25):
    """Every node has a way forward, and the last one returns."""

    def target(node, is_forward):
        reach = rng.choice([2, 4, size])
        if is_forward or rng.random() >= backward:
            return min(size - 1, node + rng.randint(1, reach))
        return max(0, node - rng.randint(0, reach))

    graph = []
    for node in range(size - 1):
        count = rng.choice([0] * (node > 2) + [1] * 5 + [2] * 12 + [3, 5])
        targets = [target(node, position == 0) for position in range(count)]
        rng.shuffle(targets)
        graph.append(targets)
    return [*graph, []]


def _tangle(n):
    rng = random.Random(n)
    return [[k + 1, rng.randint(1, n)] for k in range(n)]


def _complete(n):
    return [[m for m in range(1, n + 1) if m != k] for k in range(n)]


# Graphs of about n edges or twice that, without the last node, which returns.
SHAPES = {
    "random jumps": _tangle,
    "every node leads to every other": lambda n: _complete(math.isqrt(2 * n)),
    "a chain entered anywhere": lambda n: [[*range(1, n)], *([max(k - 1, 1), k + 1] for k in range(1, n))],
    "irreducible pairs in a row": lambda n: [
        [k + 1, k - 1 if k % 3 == 2 else k + 2] for k in range(n - n % 3)
    ],
    "overlapping diamonds": lambda n: [[k + 1, min(k + 2, n)] for k in range(n)],
    "cases that fall through": lambda n: [[*range(1, n + 1)], *([k + 1] for k in range(1, n))],
    "else if": lambda n: [[n] if k % 2 else [k + 1, k + 2] for k in range(n)],
    "a loop with many exits": lambda n: [
        [(k + 1) % (n // 2), n // 2 + k] if k < n // 2 else [n] for k in range(n)
    ],
    "nested ifs": lambda n: [[k + 1, n - 1 - k] if k < n // 2 else [k + 1] for k in range(n)],
    "nested loops": lambda n: [[k + 1] if k < n // 2 else [n - 1 - k, k + 1, k + 1] for k in range(n)],
    "nested loops, each leaving all": lambda n: [
        [k + 1] if k < n // 2 else [n - 1 - k, k + 1, k + 1, k + 1, n] for k in range(n)
    ],
}


def shaped(shape, size, lanes=LANES):
    """A graph, and its shader. Counting the lanes keeps the structurizer from moving code into a loop."""
    graph = [*SHAPES[shape](size), []]
    counted = range(len(graph)) if "exits" in shape else ()
    return graph, shader(graph, lanes=lanes, with_phis=True, counted=counted)


def sole_predecessors(graph):
    """Of the nodes that have only one."""
    sources = {}
    for node, targets in enumerate(graph):
        for target in targets:
            sources.setdefault(target, set()).add(node)
    return {node: min(found) for node, found in sources.items() if len(found) == 1 and node > 0}


def walk(graph, seed):
    """The nodes visited, and the hash at the end."""
    node, state, product, path = 0, seed, 0, []
    heirs = sole_predecessors(graph)
    while True:
        path.append(node)
        inherited = product if node in heirs else 0
        product = state * 1664525
        state = (product + inherited + 1013904223 + node) % 2**32
        if not graph[node]:
            return path, state
        node = graph[node][(state >> 16) % len(graph[node])]


def short_walks(graph, rng, count):
    """Seeds whose walks stay well below the trips after which lavapipe ends a loop."""
    seeds = []
    while len(seeds) < count:
        seed = rng.getrandbits(32)
        if len(walk(graph, seed)[0]) < 500:
            seeds.append(seed)
    return seeds


def shader(graph, *, lanes=LANES, with_phis=False, counted=()):
    """Word `lane` holds a seed, and then the hash. A counted node stores in word `lanes + node` the least
    number of invocations that ever ran it together, if that is less than what the word holds.
    """
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    f = module.compute("main", (lanes, 1, 1))
    word = data[f.load(module.built_in("LocalInvocationIndex"))]
    state = f.local(u32, f.load(word))
    labels = [f.label() for _ in graph]
    heirs = sole_predecessors(graph)
    products = {node: f.local(u32) for node in heirs.values()}
    for node, targets in enumerate(graph):
        f.enter(labels[node])
        product = f.load(state) * 1664525
        stirred = product + (1013904223 + node)
        if node in heirs:
            stirred += f.load(products[heirs[node]])
        if node in products:
            f.store(products[node], product)
        f.store(state, stirred)
        if node in counted:
            module.require("GroupNonUniformArithmetic")
            scope, zero, one = (f.constant(u32, each) for each in (_SUBGROUP, 0, 1))
            together = f.instruction("GroupNonUniformIAdd", u32, scope, _REDUCE, one)
            f.instruction("AtomicUMin", u32, data[lanes + node], one, zero, together)
        if not targets:
            f.store(word, stirred)
            f.ret()
        elif len(targets) == 1:
            f.branch(labels[targets[0]])
        elif len(targets) == 2:
            f.branch_if((stirred >> 16) % 2 == 0, *[labels[each] for each in targets])
        else:
            *cases, default = [labels[each] for each in targets]
            f.switch((stirred >> 16) % len(targets), dict(enumerate(cases)), default)
    if not with_phis:
        return module.to_bytes()
    built = read(module.to_bytes())
    promote_locals(built, built.functions[0])
    return write(built)


def reachable_from(graph, start):
    """Through at least one edge."""
    found, pending = set(), list(graph[start])
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending += graph[node]
    return found
