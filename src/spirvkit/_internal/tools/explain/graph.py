"""The control-flow graph of each function in a listing, and its Graphviz form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple

from spirvkit._internal.formats.text.disassembler import Printer
from spirvkit._internal.formats.text.listing import Line
from spirvkit._internal.spec import families, grammar, op

_CONTROL_CODES: Final = (*range(0x20), *range(0x7F, 0xA0))
_DOT_ESCAPES: Final = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", **{chr(code): " " for code in _CONTROL_CODES}}
)


class Edge(NamedTuple):
    target: str
    label: str


class Node:
    """A block. `code` has a line for each instruction after the label."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.code: list[str] = []
        self.edges: list[Edge] = []
        self.merge: str | None = None
        self.continue_target: str | None = None


def graphs_of(lines: list[Line], name_of: Callable[[int], str]) -> dict[str, list[Node]]:
    """The blocks of each function that has any, by the function's name."""
    printer = Printer(name_of, indent=False)
    graphs: dict[str, list[Node]] = {}
    nodes: list[Node] = []
    for line in lines:
        opcode = line.opcode
        if opcode == op.Function:
            nodes = graphs[name_of(line.result)] = []
        elif opcode == op.FunctionEnd:
            nodes = []
        elif opcode == op.Label:
            nodes.append(Node(name_of(line.result)))
        elif nodes:
            nodes[-1].code.append(printer.line(line))
            if opcode in families.MERGES_AND_BRANCHES:
                _connect(nodes[-1], line, name_of)
    return {name: blocks for name, blocks in graphs.items() if blocks}


def _connect(node: Node, line: Line, name_of: Callable[[int], str]) -> None:
    ids = [name_of(operand.word) for operand in line.operands if operand.encoding == grammar.ID]
    if line.opcode == op.SelectionMerge:
        (node.merge,) = ids
    elif line.opcode == op.LoopMerge:
        node.merge, node.continue_target, *_ = ids
    elif line.opcode == op.Branch:
        node.edges = [Edge(target, "") for target in ids]
    else:
        _selector, *targets = ids
        cases = [operand.text for operand in line.operands if operand.encoding == grammar.NUMBER]
        labels = ["default", *cases] if line.opcode == op.Switch else ["true", "false"]
        by_target: dict[str, list[str]] = {}
        for target, label in zip(targets, labels, strict=False):
            by_target.setdefault(target, []).append(label)
        node.edges = [Edge(target, ", ".join(each)) for target, each in by_target.items()]


def to_graphviz(graphs: dict[str, list[Node]], with_code: bool) -> str:
    """Merge edges are dashed and continue edges dotted, as in spirv-cfg."""
    out = ["digraph {", '  node [shape=box, fontname="monospace", fontsize=10];', "  edge [fontsize=9];"]
    for function, nodes in graphs.items():
        out += [f'  subgraph "cluster_{function}" {{', f'    label="%{function}";']
        for node in nodes:
            rows = [f"%{node.name}", *node.code] if with_code else [f"%{node.name}"]
            label = "".join([row.translate(_DOT_ESCAPES) + "\\l" for row in rows])
            out.append(f'    "{node.name}" [label="{label}"];')
        for node in nodes:
            out += [f'    "{node.name}" -> "{edge.target}" [label="{edge.label}"];' for edge in node.edges]
            for target, style in ((node.merge, "dashed"), (node.continue_target, "dotted")):
                if target is not None:
                    out.append(f'    "{node.name}" -> "{target}" [style={style}, color=gray50];')
        out.append("  }")
    return "\n".join([*out, "}", ""])
