"""A control-flow graph as SVG, drawn in rows.

A block lies below all that lead to it, back edges aside. An edge that spans rows takes a narrow place
in each row that it crosses, so that it runs beside the blocks and not through them.
"""

from __future__ import annotations

from html import escape
from typing import Final

from spirvkit._internal.tools.explain.graph import Edge, Node

MOST_BLOCKS: Final = 400
_TOOLTIP_LINES: Final = 60
_LONGEST_LABEL: Final = 18

# In pixels.
_BLOCK_HEIGHT: Final = 34
_ROW_PITCH: Final = 66
_LETTER_WIDTH: Final = 7
_GAP: Final = 16
_BEND: Final = (_ROW_PITCH - _BLOCK_HEIGHT) // 2


class _Box:
    """Room in a row, for a block or a passing edge. `x` is its centre."""

    def __init__(self, row: int, width: int) -> None:
        self.row = row
        self.top = _GAP + row * _ROW_PITCH
        self.width = width
        self.above: list[_Box] = []
        self.x = 0.0


def draw(nodes: list[Node]) -> str:
    places = _block_places(nodes)
    rows: list[list[_Box]] = [[] for _ in range(max([place.row for place in places.values()]) + 1)]
    for place in places.values():
        rows[place.row].append(place)
    routes = [
        (edge, _route(places[node.name], places[edge.target], rows)) for node in nodes for edge in node.edges
    ]
    width = _spread(rows)
    shapes = [_edge_shape(edge, route) for edge, route in routes]
    shapes += [_block_shape(node, places[node.name]) for node in nodes]
    height = len(rows) * _ROW_PITCH
    return f'<svg width="{width}" height="{height}" role="img">{"".join(shapes)}</svg>'


def _block_places(nodes: list[Node]) -> dict[str, _Box]:
    lowest: dict[str, int] = {}
    places: dict[str, _Box] = {}
    for node in _in_flow_order(nodes):
        row = lowest.get(node.name, 0)
        letters = max(len(_shortened(node.name)) + 1, len(_size_of(node)))
        places[node.name] = _Box(row, letters * _LETTER_WIDTH + _GAP)
        for later in _below(node):
            lowest[later] = max(lowest.get(later, 0), row + 1)
    return places


def _in_flow_order(nodes: list[Node]) -> list[Node]:
    """Reverse post-order. In the module, a block may stand before one that leads to it."""
    unseen = {node.name: node for node in nodes}
    finished: list[Node] = []
    stack = [(node, False) for node in reversed(nodes)]
    while stack:
        node, is_finished = stack.pop()
        if is_finished:
            finished.append(node)
        elif unseen.pop(node.name, None) is not None:
            stack.append((node, True))
            stack += [(unseen[name], False) for name in reversed(_below(node)) if name in unseen]
    return finished[::-1]


def _below(node: Node) -> list[str]:
    names = [node.merge, node.continue_target, *[edge.target for edge in node.edges]]
    return [name for name in names if name is not None]


def _route(source: _Box, target: _Box, rows: list[list[_Box]]) -> list[_Box]:
    """The places that an edge passes. A back edge also passes beside both of its ends."""
    is_forward = target.row > source.row
    crossed = range(source.row + 1, target.row) if is_forward else range(target.row, source.row + 1)
    passing = [_Box(row, 0) for row in crossed]
    for place in passing:
        rows[place.row].append(place)
    downwards = [source, *passing, target] if is_forward else [target, *passing]
    for upper, lower in zip(downwards, downwards[1:], strict=False):
        lower.above.append(upper)
    return [source, *(passing if is_forward else passing[::-1]), target]


def _spread(rows: list[list[_Box]]) -> int:
    """Put each place as nearly below what leads to it as its neighbours allow. Gives the width."""
    for row in rows:
        for place in row:  # in two steps, since a back edge starts from a block of the same row
            higher = [each.x for each in place.above if each.row < place.row]
            place.x = sum(higher) / len(higher) if higher else place.above[0].x + 1 if place.above else 0.0
        row.sort(key=lambda place: place.x)
        wanted = sum([place.x for place in row])
        for left, right in zip(row, row[1:], strict=False):
            right.x = max(right.x, left.x + (left.width + right.width) / 2 + _GAP)
        drift = (sum([place.x for place in row]) - wanted) / max(len(row), 1)
        for place in row:
            place.x -= drift
    everything = [place for row in rows for place in row]
    shift = _GAP - min([place.x - place.width / 2 for place in everything])
    for place in everything:
        place.x = float(round(place.x + shift))
    return round(max([place.x + place.width / 2 for place in everything])) + 2 * _GAP


def _edge_shape(edge: Edge, route: list[_Box]) -> str:
    source, target = route[0], route[-1]
    is_forward = target.row > source.row
    x, y = source.x, source.top + _BLOCK_HEIGHT
    steps = [f"M{x:g} {y}"]
    leaving = _BEND
    for place in route[1:]:
        is_rising = not is_forward and place is not target
        arrival = place.top + _BLOCK_HEIGHT if is_rising else place.top
        arriving = _BEND if is_rising else -_BEND
        steps.append(f"C{x:g} {y + leaving} {place.x:g} {arrival + arriving} {place.x:g} {arrival}")
        if place is not target:
            x, y, leaving = place.x, place.top if is_rising else place.top + _BLOCK_HEIGHT, -arriving
            steps.append(f"V{y}")
    kind = "back" if not is_forward else edge.label if edge.label in ("true", "false") else "plain"
    return f'<path class="edge {kind}" d="{"".join(steps)}"><title>{escape(edge.label)}</title></path>'


def _block_shape(node: Node, place: _Box) -> str:
    kind = "loop" if node.continue_target is not None else "selection" if node.merge is not None else "plain"
    code = node.code if len(node.code) <= _TOOLTIP_LINES else [*node.code[:_TOOLTIP_LINES], "..."]
    tooltip = escape("\n".join(code))
    return (
        f'<g class="block {kind}" transform="translate({place.x:g} {place.top})"><title>{tooltip}</title>'
        f'<rect x="{-place.width / 2:g}" width="{place.width}" height="{_BLOCK_HEIGHT}" rx="5"/>'
        f'<text y="14">%{escape(_shortened(node.name))}</text>'
        f'<text y="27" class="size">{_size_of(node)}</text></g>'
    )


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "\u2026"


def _size_of(node: Node) -> str:
    return f"{len(node.code)} instr."
