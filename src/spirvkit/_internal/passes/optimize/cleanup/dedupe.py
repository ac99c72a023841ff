"""Merge declarations that say the same.

Interning has already merged whatever can be compared by its operands alone. That leaves structs,
which have names and may form cycles, specialization constants, and all that is built from them.
Variables never merge. Differently named declarations stay apart, since reflection sees the names,
unless names are being stripped.

    %a = OpTypeStruct %float %to_a                 %a = OpTypeStruct %float %to_a
    %b = OpTypeStruct %float %to_b          =>     %to_a = OpTypePointer ... %a
    %to_a = OpTypePointer ... %a
    %to_b = OpTypePointer ... %b

Declarations compare as graphs: they start in classes by what they say themselves, and a class splits
when its members refer to different classes (Hopcroft's algorithm, so in O(n log n)).
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import NO_TYPE, Decoration, Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module, is_interned
from spirvkit._internal.spec import families, grammar, op


def dedupe(module: Module, context: Context) -> bool:
    return merge_duplicates(module, context.options.strip_debug)


def merge_duplicates(module: Module, ignore_names: bool) -> bool:
    """Of each set of equal declarations the first stays, with its names."""
    changed = False
    if _has_lookalikes(module, ignore_names):
        for members in _equal_declarations(module, ignore_names):
            first, *others = members
            for other in others:
                other.replace_with(first)
                changed = True
    if changed:
        module.resolve()
    if module.version >= grammar.V1_4:
        for function in module.functions:
            changed = drop_identity_copies(function) or changed
    return changed


def _has_identity(opcode: int) -> bool:
    """Whether interning leaves equal declarations of this kind apart."""
    return opcode == op.TypeStruct or opcode in families.SPEC_CONSTANTS


def _has_lookalikes(module: Module, ignore_names: bool) -> bool:
    """A quick test that fails on most modules. Any merge starts with two such declarations."""
    seen: set[object] = set()
    for each in module.globals:
        if _has_identity(each.op):
            name = None if ignore_names else each.name
            outline = (each.op, name, each.literals, len(each.operands), len(each.decorations))
            if outline in seen:
                return True
            seen.add(outline)
    return False


def _sort_key(decoration: Decoration) -> tuple[int, int, tuple[int, ...]]:
    return decoration.member, decoration.kind, decoration.literals


def _names(declaration: Instruction) -> object:
    members = declaration.member_names
    return declaration.name, None if members is None else frozenset(members.items())


def _equal_declarations(module: Module, ignore_names: bool) -> list[dict[Instruction, None]]:
    """Classes of equal declarations, each in the order of the module."""
    may_merge = fresh_mark()
    nodes = _candidates(module, may_merge)
    referrers: dict[Instruction, list[tuple[Instruction, int]]] = {node: [] for node in nodes}
    by_label: dict[object, dict[Instruction, None]] = {}
    for node in nodes:
        decorations = sorted(node.decorations, key=_sort_key) if node.decorations else []
        references = [node.type, *node.operands]
        for decoration in decorations:
            references.extend(decoration.operands)
        fixed: list[Instruction | None] = []
        for position, reference in enumerate(references):
            if reference.mark == may_merge:
                referrers[reference].append((node, position))
                fixed.append(None)
            else:
                fixed.append(reference)
        names = None if ignore_names or is_interned(node.op) else _names(node)
        label = (node.op, node.literals, tuple(fixed), tuple([_sort_key(d) for d in decorations]), names)
        by_label.setdefault(label, {})[node] = None

    partition = _Partition(list(by_label.values()))
    partition.refine(referrers)
    ordered: dict[int, dict[Instruction, None]] = {}
    for node in nodes:
        ordered.setdefault(partition.class_of[node], {})[node] = None
    return list(ordered.values())


def _candidates(module: Module, mark: int) -> list[Instruction]:
    """Interning has merged all numbers, and all that is made of numbers alone. The others get the mark."""
    settled = fresh_mark()
    found: list[Instruction] = []
    for each in module.globals:
        if is_interned(each.op) and _refers_only_to(each, settled):
            each.mark = settled
        elif is_interned(each.op) or _has_identity(each.op):
            each.mark = mark
            found.append(each)
    return found


def _refers_only_to(declaration: Instruction, mark: int) -> bool:
    return (
        (declaration.type is NO_TYPE or declaration.type.mark == mark)
        and all(each.mark == mark for each in declaration.operands)
        and not any(len(each.operands) > 0 for each in declaration.decorations)
    )


class _Partition:
    def __init__(self, classes: list[dict[Instruction, None]]) -> None:
        self.classes = classes
        self.class_of = {node: number for number, members in enumerate(classes) for node in members}
        self.splitters = list(range(len(classes)))

    def refine(self, referrers: dict[Instruction, list[tuple[Instruction, int]]]) -> None:
        while self.splitters:
            positions: dict[Instruction, list[int]] = {}
            for node in self.classes[self.splitters.pop()]:
                for referrer, position in referrers[node]:
                    positions.setdefault(referrer, []).append(position)
            pieces: dict[object, list[Instruction]] = {}
            for referrer, found in positions.items():
                pieces.setdefault((self.class_of[referrer], frozenset(found)), []).append(referrer)
            for piece in pieces.values():
                self._split_off(piece)

    def _split_off(self, piece: list[Instruction]) -> None:
        number = self.class_of[piece[0]]
        rest = self.classes[number]
        if len(piece) == len(rest):
            return
        for node in piece:
            del rest[node]
        smaller = dict.fromkeys(piece)
        if len(smaller) > len(rest):
            self.classes[number] = smaller
            smaller = rest
        # Only the smaller part is renumbered and visited again, which is what bounds the time.
        for node in smaller:
            self.class_of[node] = len(self.classes)
        self.splitters.append(len(self.classes))
        self.classes.append(smaller)


def drop_identity_copies(function: Function) -> bool:
    changed = False
    for block in function.blocks:
        for copy in block.body:
            if copy.op == op.CopyLogical and copy.type is copy.operand.type:
                changed = True
                if copy.decorations:
                    copy.op = op.CopyObject
                else:
                    copy.replace_with(copy.operand)
    if changed:
        function.resolve()
    return changed
