"""The tessellator: the points and the primitives of a triangle, a quad or isolines.

Vulkan leaves open how the points are joined. We join them as GPUs do, since a displaced surface shows it.
The rim of a patch is numbered first, clockwise from u = 0, v = 1, and all triangles are clockwise.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Final, NamedTuple

from spirvkit._internal.emit import Operand, Value, counted_loop, glsl, select, vector, when
from spirvkit._internal.passes.webgpu.stages.kernels import LANES
from spirvkit._internal.passes.webgpu.stages.spacing import FRACTION_BITS, HALF, ONE, Spacing
from spirvkit._internal.spec.enums import ExecutionMode

_HALF_SLOTS: Final = 32  # the most segments in half an edge
_THIRD: Final = ONE // 3


class Output(NamedTuple):
    """A workgroup makes one patch, whose points and primitives are each numbered from 0."""

    lane: Value
    point: Callable[[Value, Value], None]  # its number, and u and v
    primitive: Callable[[Value, list[Value]], None]  # its number, and those of its points


class Domain:
    """Made of the levels that the control shader wrote. `counts` has the points and the primitives."""

    counts: Value

    def generate(self, output: Output) -> None:
        raise NotImplementedError


class Isolines(Domain):
    def __init__(self, spacing: Spacing, outer: list[Value]) -> None:
        self._across, self._along = Spacing(ExecutionMode.SpacingEqual), spacing
        self._density, self._detail = self._across.level(outer[0]), spacing.level(outer[1])
        self._segments = spacing.segments(self._detail)
        self.counts = vector(self._segments + 1, self._segments) * self._across.segments(self._density)

    def generate(self, output: Output) -> None:
        with counted_loop(output.lane, self.counts[0], LANES) as number:
            line, step = number / (self._segments + 1), number % (self._segments + 1)
            u, v = self._along.point(self._detail, step), self._across.point(self._density, line)
            output.point(number, vector(u, v))
            with when(step < self._segments):
                output.primitive(number - line, [number, number + 1])


class _Polygon(Domain):
    """A rim, an inside, and a band of triangles between them. If all levels are 1, there is only the rim."""

    def __init__(self, spacing: Spacing, outer: list[Value], inner: list[Value]) -> None:
        self._spacing = spacing
        self._sides = len(outer)
        self._outer = spacing.level(vector(*outer))
        levels = spacing.level(vector(*inner))
        self._is_plain = glsl.all(self._outer == ONE) & glsl.all(levels == ONE)
        self._inner = spacing.above_one(levels)
        self._segments, self._inner_segments = spacing.segments(self._outer), spacing.segments(self._inner)
        *starts, self._rim = accumulate(self._segments, initial=outer[0].code.value(0))
        self._starts = vector(*starts)
        # The band has a triangle for each segment of the rim, and of the outline of the inside.
        *starts, self._band = accumulate(self._segments + self._across() - 2, initial=starts[0])
        self._band_starts = vector(*starts)
        full = self._inside_counts() + vector(self._rim, self._band)
        self.counts = select(self._is_plain, (self._sides, self._sides - 2), full)

    def generate(self, output: Output) -> None:
        lane = output.lane
        with counted_loop(lane, self._rim, LANES) as number:
            side = sum([select(number >= each, 1, 0) for each in self._starts[1:]], lane.like(0))
            along = self._spacing.point(self._outer[side], number - self._starts[side])
            output.point(number, self._on_rim(side, along))
        with when(self._is_plain) as branch:
            with when(lane < self._sides - 2):
                output.primitive(lane, [lane.like(0), lane + 1, lane + 2])
            branch.otherwise()
            with when(lane < self._sides):
                self._stitch(output, lane)
            self._fill(output)

    def _stitch(self, output: Output, side: Value) -> None:
        """Walk along a side, past slots in a fixed order. A row advances at those that its level opens."""
        code, outside, inside = side.code, self._segments[side], self._across()[side]
        first, start = self._band_starts[side], self._starts[side]
        passed = [code.local(side.type, name, 0) for name in ("outer", "inner")]

        def on_rim(step: Value) -> Value:
            return (start + step) % self._rim

        with counted_loop(code.value(0), 2 * _HALF_SLOTS + 1) as step:
            slot, is_late = glsl.min(step, 2 * _HALF_SLOTS - step), step > _HALF_SLOTS
            rank = select(slot == 0, 0, (slot + _HALF_SLOTS) >> (glsl.find_lsb(slot | _HALF_SLOTS) + 1))
            outer_moves, inner_moves = [
                select(slot == _HALF_SLOTS, each & 1, select(rank < each >> 1, 1, 0))
                for each in (outside, inside)
            ]
            inner_moves = select(slot == 0, 0, inner_moves)  # the inside is a segment shorter at each end
            outer, inner = [each.load() for each in passed]
            ahead, behind = select(is_late, outer_moves, 0), select(is_late, 0, inner_moves)
            with when(inner_moves != 0):
                here, there = self._on_outline(side, inner), self._on_outline(side, inner + 1)
                output.primitive(first + outer + inner + ahead, [here, on_rim(outer + ahead), there])
            with when(outer_moves != 0):
                apex = self._on_outline(side, inner + behind)
                output.primitive(first + outer + inner + behind, [on_rim(outer), on_rim(outer + 1), apex])
            passed[0].store(outer + outer_moves)
            passed[1].store(inner + inner_moves)

    def _across(self) -> Value:
        """For each side, the segments of the inner level that runs along it."""
        raise NotImplementedError

    def _inside_counts(self) -> Value:
        raise NotImplementedError

    def _on_rim(self, side: Value, along: Value) -> Value:
        """The coordinates."""
        raise NotImplementedError

    def _on_outline(self, side: Value, step: Value) -> Value:
        """The number of a point at the border of the inside."""
        raise NotImplementedError

    def _fill(self, output: Output) -> None:
        raise NotImplementedError


class Quad(_Polygon):
    """Its inside is a grid, row by row."""

    def _across(self) -> Value:
        return self._inner_segments.swizzle(1, 0, 1, 0)

    def _inside_counts(self) -> Value:
        columns, rows = self._inner_segments - 1
        return vector(columns * rows, (columns - 1) * (rows - 1) * 2)

    def _on_rim(self, side: Value, along: Value) -> Value:
        return _by_side(side, [(0, ONE - along), (along, 0), (ONE, along), (ONE - along, ONE)])

    def _on_outline(self, side: Value, step: Value) -> Value:
        right, top = self._inner_segments - 2
        column, row = _by_side(side, [(0, top - step), (step, 0), (right, step), (right - step, top)])
        return self._rim + row * (right + 1) + column

    def _fill(self, output: Output) -> None:
        columns, rows = self._inner_segments - 1
        with counted_loop(output.lane, columns * rows, LANES) as number:
            column, row, own = number % columns, number / columns, self._rim + number
            u, v = [
                self._spacing.point(self._inner[axis], each + 1) for axis, each in enumerate((column, row))
            ]
            output.point(own, vector(u, v))
            with when((column + 1 < columns) & (row + 1 < rows)):
                # Diagonals point at the centre. They fall in the middle row, and rise in the middle column.
                x, y = column * 2 + 2, row * 2 + 2
                rises = (y != rows) & ((x == columns) | ((x < columns) == (y < rows)))
                above, first = own + columns, self._band + (number - row) * 2
                output.primitive(first, [own, select(rises, above + 1, own + 1), above])
                output.primitive(first + 1, [own + 1, above + 1, select(rises, own, above)])


class Triangle(_Polygon):
    """Its inside is rings, counted from 1, each with two segments fewer on a side than the one before."""

    def _across(self) -> Value:
        return self._inner_segments.splat(3)

    def _inside_counts(self) -> Value:
        last, odd = self._inner_segments >> 1, self._inner_segments & 1
        return vector(self._points_before(last) + odd * 2 + 1, self._triangles_before(last) + odd)

    def _points_before(self, ring: Value) -> Value:
        return (ring - 1) * (self._inner_segments - ring) * 3

    def _triangles_before(self, ring: Value) -> Value:
        return (ring - 1) * (self._inner_segments - ring - 1) * 6

    def _on_rim(self, side: Value, along: Value) -> Value:
        return _by_side(side, [(0, ONE - along), (along, 0), (ONE - along, along)])

    def _on_outline(self, side: Value, step: Value) -> Value:
        return self._on_ring(side.like(1), side, step)

    def _on_ring(self, ring: Value, side: Value, step: Value) -> Value:
        length = self._inner_segments - ring * 2
        return self._rim + self._points_before(ring) + (side * length + step) % glsl.max(length * 3, 1)

    def _fill(self, output: Output) -> None:
        lane, segments = output.lane, self._inner_segments
        with counted_loop(lane.like(1), (segments + 1) >> 1) as ring:
            length = segments - ring * 2
            with counted_loop(lane, length * 3, LANES) as number:
                side, step = number / length, number % length
                output.point(self._on_ring(ring, side, step), self._coordinates(ring, side, step))
                with when(length > 1):
                    self._join(output, ring, length, side, step)
        with when(lane == 0):
            centre = self._rim + self._points_before(segments >> 1)
            with when((segments & 1) == 0) as branch:
                output.point(centre, lane.code.value((_THIRD, _THIRD)))
                branch.otherwise()
                output.primitive(self.counts[1] - 1, [centre, centre + 1, centre + 2])

    def _coordinates(self, ring: Value, side: Value, step: Value) -> Value:
        """A side lies two thirds as far from the rim as its ring starts along the inner level."""
        depth = (self._spacing.point(self._inner, ring) * (2 * _THIRD) + HALF) >> FRACTION_BITS
        number = select(side == 1, ring + step, self._inner_segments - ring - step)
        along = self._spacing.point(self._inner, number) - ((depth + 1) >> 1)
        return _by_side(side, [(depth, along), (along, depth), (along, ONE - along - depth)])

    def _join(self, output: Output, ring: Value, length: Value, side: Value, step: Value) -> None:
        """A segment makes a triangle with the next ring, and so does the one opposite, if there is one."""
        here, there = self._on_ring(ring, side, step), self._on_ring(ring, side, step + 1)
        is_early = step <= (length - 1) >> 1
        first = self._band + self._triangles_before(ring) + side * (length * 2 - 2)
        before, after = [self._on_ring(ring + 1, side, each) for each in (step - 1, step)]
        output.primitive(first + glsl.max(step * 2, 1) - 1, [here, there, select(is_early, after, before)])
        with when((step > 0) & (step + 1 < length)):
            output.primitive(first + step * 2, [before, select(is_early, here, there), after])


def _by_side(side: Value, pairs: list[tuple[Operand, Operand]]) -> Value:
    first, *others = [vector(*side.code.values(each)) for each in pairs]
    for number, each in enumerate(others, 1):
        first = select(side == number, each, first)
    return first
