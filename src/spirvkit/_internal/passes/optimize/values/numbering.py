"""Value numbering: finding an earlier instruction that gives the same value."""

from __future__ import annotations

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.pointers import is_handle, root_of
from spirvkit._internal.ir.core import Block, Instruction, fresh_mark
from spirvkit._internal.ir.twins import Twins
from spirvkit._internal.spec import effects, families, op


class Numbering:
    """Give it the instructions of a function in the preorder of the dominator tree."""

    def __init__(self, blocks: list[Block], dominators: Dominators, qualifiers: memory.Qualifiers) -> None:
        self._blocks = blocks
        self._dominators = dominators
        self._qualifiers = qualifiers
        self._first_mark = fresh_mark()  # an instruction's mark is this plus the index of its block
        self._twins = Twins(sum([len(block.body) for block in blocks]))

    def place(self, instruction: Instruction, block: Block) -> None:
        instruction.mark = self._first_mark + block.index

    def home(self, value: Instruction) -> Block | None:
        """The block of a value that was placed; None for globals and parameters."""
        index = value.mark - self._first_mark
        return self._blocks[index] if 0 <= index < len(self._blocks) else None

    def earlier_twin(self, instruction: Instruction, block: Block) -> Instruction | None:
        """An equal value that is available here. If there is none, the instruction is remembered."""
        opcode = instruction.op
        if not (effects.is_pure(opcode) or self._is_repeatable(instruction)):
            return None
        twin = self._twins.find(instruction)
        home = None if twin is None else self.home(twin)
        if home is block:
            return twin
        is_local = effects.is_convergent(opcode) or is_handle(instruction.type)
        if home is not None and not is_local and self._dominators.dominates(home, block):
            return twin
        self._twins.keep(instruction)
        return None

    def _is_repeatable(self, instruction: Instruction) -> bool:
        """Whether this reads only what cannot change."""
        opcode = instruction.op
        if opcode == op.Load:
            return self._qualifiers.never_changes(root_of(instruction.pointer)) and memory.is_plain_access(
                instruction
            )
        return opcode in families.TEXTURE_READS or opcode in families.DERIVATIVES
