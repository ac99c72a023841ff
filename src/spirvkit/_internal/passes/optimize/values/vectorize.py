"""A vector built from the same scalar operation on each lane becomes one vector operation.

    %x = OpFAdd %float %a0 %s                      %t = OpCompositeConstruct %v3 %s %s %s
    %y = OpFAdd %float %a1 %s               =>     %v = OpFAdd %v3 %a %t
    %z = OpFAdd %float %a2 %s
    %v = OpCompositeConstruct %v3 %x %y %z

A *bundle* is a list of scalars that is wanted as a vector. Bundles start at constructs, and at sums
of products that spell out a dot product. A backward sweep of the block follows them through whole
trees of operations, and a forward sweep fuses those that rest on a whole vector. A bundle is fused
only if that removes all its lanes, so the code never grows.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.float_controls import invariant_outputs
from spirvkit._internal.analysis.uses import UseCounts
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Decoration, Function, Instruction, decoration_set, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, families, op

_KEPT_IF_ON_ANY_LANE: Final = (enums.Decoration.NoContraction, enums.Decoration.NonUniform)
_KEPT_IF_ON_ALL_LANES: Final = (
    enums.Decoration.RelaxedPrecision,
    enums.Decoration.NoSignedWrap,
    enums.Decoration.NoUnsignedWrap,
)
_FLOAT_CONTROLS: Final = frozenset(
    [
        *range(enums.Capability.DenormPreserve, enums.Capability.RoundingModeRTZ + 1),
        enums.Capability.FloatControls2,
        enums.Capability.Kernel,
    ]
)
_MAX_DOT_LANES: Final = 4
_MAX_LOOKAHEAD: Final = 8  # operations between a product and the vector that tells its width


def vectorize(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if vectorize_in(module, each)]


def vectorize_in(module: Module, function: Function) -> bool:
    blocks = [block for block in function.blocks if _has_seed(block)]
    if not blocks:
        return False
    counts = UseCounts(function)
    bypassed: list[Instruction] = []
    for block in blocks:
        vectorizer = _BlockVectorizer(module, block, counts)
        if vectorizer.find_bundles():
            bypassed += vectorizer.fuse()
    if bypassed:
        function.resolve()
        remove_if_unused(function, bypassed)
    return len(bypassed) > 0


def _has_seed(block: Block) -> bool:
    for instruction in block.body:
        if _seed_lanes(instruction) is not None or (
            _is_sum_of_products(instruction) and _dot_factors(instruction) is not None
        ):
            return True
    return False


def _is_fusable(opcode: int) -> bool:
    if opcode >= op.GLSL_BASE:
        return effects.is_lanewise(opcode)
    return (
        opcode in families.ARITHMETIC
        or opcode in families.BITWISE
        or opcode in families.INTEGER_FLOAT_CONVERSIONS
    )


def _seed_lanes(construct: Instruction) -> list[Instruction] | None:
    """The lanes of a construct, or just the first three as in `vec4(r, g, b, 1)`, if they look alike."""
    if construct.op != op.CompositeConstruct or types.lanes(construct.type) == 1:
        return None
    lanes = construct.operands
    if len(lanes) != types.lanes(construct.type) or not _is_fusable(lanes[0].op):
        return None
    alike = 1
    while alike < len(lanes) and lanes[alike].op == lanes[0].op:
        alike += 1
    return lanes[:alike] if alike == len(lanes) or alike == 3 else None


def _is_sum_of_products(value: Instruction) -> bool:
    if value.op != op.FAdd or value.type.op != op.TypeFloat:
        return False
    left, right = value.operands
    return left.op == op.FMul or right.op == op.FMul


def _dot_factors(total: Instruction) -> list[Instruction] | None:
    """The products of `(x0 * y0 + x1 * y1) + ...`, if there is one for each lane of a vector behind them."""
    products: list[Instruction] = []
    while _is_sum_of_products(total) and len(products) < _MAX_DOT_LANES:
        left, right = total.operands
        total, product = (left, right) if right.op == op.FMul else (right, left)
        products.append(product)
    if total.op != op.FMul or len(products) == _MAX_DOT_LANES:
        return None
    products.append(total)
    products.reverse()
    for factor in total.operands:
        if _width_behind(factor) == len(products):
            return products
    return None


def _width_behind(value: Instruction) -> int:
    """A guess at the width of the vector that this scalar is the first lane of."""
    for _ in range(_MAX_LOOKAHEAD):
        if not _is_fusable(value.op):
            break
        following = value.operands[0]
        for operand in value.operands:
            if _is_lane(operand, 0) or not (_is_fusable(following.op) or _is_lane(following, 0)):
                following = operand
        value = following
    return types.lanes(value.operand.type) if _is_lane(value, 0) else 0


def _is_lane(value: Instruction, index: int) -> bool:
    return value.op == op.CompositeExtract and value.operand.type.op == op.TypeVector and value.lane == index


def _whole_vector(lanes: list[Instruction]) -> Instruction | None:
    """The vector of which these are all the lanes, in order."""
    for index, lane in enumerate(lanes):
        if not _is_lane(lane, index) or lane.operand is not lanes[0].operand:
            return None
    vector = lanes[0].operand
    return vector if types.lanes(vector.type) == len(lanes) else None


def _resemblance(first: Instruction, second: Instruction) -> int:
    if first is second or (first.op == second.op == op.CompositeExtract and first.operand is second.operand):
        return 2
    return int(first.op == second.op)


def _columns(lanes: list[Instruction]) -> list[list[Instruction]] | None:
    """For each operand position, that operand of every lane. None unless they do the same operation."""
    first = lanes[0]
    columns: list[list[Instruction]] = [[] for _ in first.operands]
    for lane in lanes:
        if lane.op != first.op or len(lane.operands) != len(columns):
            return None
        operands = lane.operands
        if effects.is_commutative(lane.op):
            left, right = first.operands
            one, other = operands
            straight = _resemblance(left, one) + _resemblance(right, other)
            if _resemblance(left, other) + _resemblance(right, one) > straight:
                operands = [other, one]
        for position, operand in enumerate(operands):
            column = columns[position]
            if column and operand.type is not column[0].type:
                return None
            column.append(operand)
    return columns


def _shared_decorations(lanes: list[Instruction]) -> tuple[Decoration, ...] | None:
    """What the vector operation inherits. None if the lanes disagree on something that matters."""
    shared: dict[object, Decoration] = {}
    strict: set[object] = set()
    for lane in lanes:
        others: list[Decoration] = []
        for decoration in lane.decorations:
            kind = decoration.kind
            if kind not in _KEPT_IF_ON_ALL_LANES and kind not in _KEPT_IF_ON_ANY_LANE:
                others.append(decoration)
            if kind not in _KEPT_IF_ON_ALL_LANES or all(each.has(kind) for each in lanes):
                shared[decoration.key()] = decoration
        strict.add(decoration_set(tuple(others)))
    return tuple(shared.values()) if len(strict) == 1 else None


def _may_form_dots(module: Module) -> bool:
    """`OpDot` may add in any order, which float controls and invariant outputs rule out."""
    return _FLOAT_CONTROLS.isdisjoint(module.capabilities) and not invariant_outputs(module)


class _Bundle:
    def __init__(self, lanes: list[Instruction]) -> None:
        self.lanes = lanes
        self.requests = 0  # each stands for one use of every lane
        self.operands: list[_Bundle] = []  # not empty if the lanes can be fused
        self.decorations: tuple[Decoration, ...] = ()
        self.vector = _whole_vector(lanes)
        self.is_anchored = self.vector is not None  # a whole vector, or fused from one

    def is_splat(self) -> bool:
        return len(set(self.lanes)) == 1


class _BlockVectorizer:
    def __init__(self, module: Module, block: Block, counts: UseCounts) -> None:
        self.module = module
        self.block = block
        self.counts = counts
        self.bundles: dict[object, _Bundle] = {}
        self.waiting: dict[Instruction, list[_Bundle]] = {}  # by the lane that comes last
        self.fusable: dict[Instruction, _Bundle] = {}  # likewise
        self.seeds: dict[Instruction, list[_Bundle]] = {}
        self.claimed: set[Instruction] = set()
        self.body: list[Instruction] = []
        self.first_mark = fresh_mark()
        for position, instruction in enumerate(block.body):
            instruction.mark = self.first_mark + position

    def find_bundles(self) -> bool:
        """Backwards, so that all the users of a bundle are known when its last lane is reached."""
        for instruction in reversed(self.block.body):
            for bundle in self.waiting.get(instruction, ()):
                self._examine(bundle, instruction)
            lanes = _seed_lanes(instruction)
            if lanes is not None:
                self.seeds[instruction] = [self._request(lanes)]
            elif _is_sum_of_products(instruction) and instruction not in self.claimed:
                self._examine_sum(instruction)
        return len(self.seeds) > 0

    def _request(self, lanes: list[Instruction]) -> _Bundle:
        key = tuple(lanes)
        bundle = self.bundles.get(key)
        if bundle is None:
            bundle = self.bundles[key] = _Bundle(lanes)
            if _is_fusable(lanes[0].op) and len(set(lanes)) == len(lanes) and self._are_here(lanes):
                last = self.block.body[max([lane.mark for lane in lanes]) - self.first_mark]
                self.waiting.setdefault(last, []).append(bundle)
        bundle.requests += 1
        return bundle

    def _are_here(self, values: list[Instruction]) -> bool:
        return all(value.mark >= self.first_mark for value in values)

    def _examine(self, bundle: _Bundle, last: Instruction) -> None:
        if any(self.counts[lane] != bundle.requests for lane in bundle.lanes):
            return
        columns = _columns(bundle.lanes)
        decorations = _shared_decorations(bundle.lanes)
        if columns is not None and decorations is not None:
            bundle.operands = [self._request(column) for column in columns]
            bundle.decorations = decorations
            self.fusable[last] = bundle
            self.claimed.update(bundle.lanes)

    def _examine_sum(self, total: Instruction) -> None:
        products = _dot_factors(total)
        if products is None or not constants.is_ieee(total.type):
            return
        parts = total.operands.copy()
        for part in parts:
            if part.op == op.FAdd:
                parts.extend(part.operands)
        if not self._are_here(parts) or any(self.counts[part] != 1 for part in parts):
            return
        if any(
            d.kind != enums.Decoration.RelaxedPrecision for each in [total, *parts] for d in each.decorations
        ):
            return
        columns = _columns(products)
        is_uniform = all(len(part.decorations) == len(total.decorations) for part in parts)
        if columns is not None and is_uniform and _may_form_dots(self.module):
            self.seeds[total] = [self._request(column) for column in columns]
            self.claimed.update(parts)

    def fuse(self) -> list[Instruction]:
        """Emit each vector operation after its last lane. Returns the scalars that lost their users."""
        bypassed: list[Instruction] = []
        for instruction in self.block.body:
            wanted = self.seeds.get(instruction)
            if wanted is not None and any(bundle.is_anchored for bundle in wanted):
                bypassed += instruction.operands
                self._fuse_seed(instruction, wanted)
            self.body.append(instruction)
            bundle = self.fusable.get(instruction)
            if bundle is not None and any(operand.is_anchored for operand in bundle.operands):
                bundle.vector = self._fuse_lanes(bundle, instruction)
                bundle.is_anchored = True
        self.block.body = self.body
        return bypassed

    def _fuse_seed(self, seed: Instruction, wanted: list[_Bundle]) -> None:
        vectors = [self._vector(bundle, seed) for bundle in wanted]
        if seed.op == op.FAdd:
            seed.become(op.Dot, vectors)
            return
        (vector,) = vectors
        if vector.type is not seed.type:
            seed.operands = [vector, *seed.operands[types.lanes(vector.type) :]]
            return
        if seed.has(enums.Decoration.NonUniform):
            vector.decorate(enums.Decoration.NonUniform)
        vector.name = seed.name
        seed.replace_with(vector)

    def _fuse_lanes(self, bundle: _Bundle, last: Instruction) -> Instruction:
        opcode = last.op
        if opcode == op.FMul and any(operand.is_splat() for operand in bundle.operands):
            factors = bundle.operands
            scaled, scale = factors if factors[1].is_splat() else factors[::-1]
            opcode = op.VectorTimesScalar
            operands = [self._vector(scaled, last), scale.lanes[0]]
        else:
            operands = [self._vector(operand, last) for operand in bundle.operands]
        fused = self._emit(opcode, bundle, operands, last)
        fused.decorations = bundle.decorations
        return fused

    def _vector(self, bundle: _Bundle, user: Instruction) -> Instruction:
        """The value of a bundle. Loose scalars are packed, once."""
        if bundle.vector is None:
            lanes = bundle.lanes.copy()
            if all(constants.is_scalar(lane) for lane in lanes):
                bundle.vector = self.module.composite(self._type(bundle), lanes)
            else:
                bundle.vector = self._emit(op.CompositeConstruct, bundle, lanes, user)
        return bundle.vector

    def _type(self, bundle: _Bundle) -> Instruction:
        return self.module.vector_type(bundle.lanes[0].type, len(bundle.lanes))

    def _emit(
        self, opcode: int, bundle: _Bundle, operands: list[Instruction], near: Instruction
    ) -> Instruction:
        instruction = Instruction(opcode, self._type(bundle), operands, (), near.location)
        self.body.append(instruction)
        return instruction
