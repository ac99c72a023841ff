"""Appending instructions to a function."""

from __future__ import annotations

from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, UNTERMINATED, Block, Function, Instruction, Location
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op


class Builder:
    """Appends to the end of `block`, giving each instruction `location`.

    To rewrite a function in one linear sweep, rebuild it:

        for block in builder.take_blocks():
            for instruction in builder.rebuild(block):
                builder.location = instruction.location
                ...  # `keep` it, or emit others, new blocks included, and `replace_with`
            builder.finish()
        function.resolve()
    """

    def __init__(self, module: Module, function: Function, block: Block | None = None) -> None:
        self.module = module
        self.function = function
        self.block = Block() if block is None else block
        self.location: Location | None = None
        self._rebuilt = self._exit = self.block

    def enter(self, block: Block) -> None:
        """Add a block to the function, and continue there."""
        self.function.blocks.append(block)
        self.block = block

    def take_blocks(self) -> list[Block]:
        """Empty the function, so that `rebuild` can put its blocks back with new ones between."""
        blocks = self.function.blocks
        self.function.blocks = []
        return blocks

    def rebuild(self, block: Block) -> list[Instruction]:
        """Enter a block, and take out its body. How it ends is put aside until `finish`."""
        self.enter(block)
        body = block.body
        block.body = []
        self._rebuilt = block
        self._exit = Block()
        self._exit.take_exit(block)
        return body

    def finish(self) -> None:
        """End the current block the way that the block being rebuilt ended."""
        first = self._rebuilt
        if first.continue_target is first and self.block is not first:  # only a loop of one block may be so
            first.continue_target = Block()
            self.branch(first.continue_target)
            self.enter(first.continue_target)
        self.block.take_exit(self._exit)

    def keep(self, instruction: Instruction) -> Instruction:
        self.block.body.append(instruction)
        return instruction

    # Values.

    def emit(
        self,
        opcode: int,
        result_type: Instruction,
        operands: list[Instruction],
        literals: tuple[int, ...] = (),
    ) -> Instruction:
        return self.keep(Instruction(opcode, result_type, operands, literals, self.location))

    def local(self, value_type: Instruction, name: str | None = None) -> Instruction:
        """A new variable of the function."""
        storage = enums.StorageClass.Function
        variable = Instruction(op.Variable, self.module.pointer_type(storage, value_type), [], (storage,))
        variable.name = name
        self.function.variables.append(variable)
        return variable

    def load(self, pointer: Instruction) -> Instruction:
        return self.emit(op.Load, pointer.type.pointee, [pointer])

    def store(self, pointer: Instruction, value: Instruction) -> Instruction:
        return self.emit(op.Store, NO_TYPE, [pointer, value])

    def access(self, base: Instruction, indices: list[Instruction]) -> Instruction:
        """An access chain; with no indices, the base itself."""
        if not indices:
            return base
        pointee = types.indexed_type(base.type.pointee, indices)
        return self.emit(
            op.AccessChain, self.module.pointer_type(base.type.storage_class, pointee), [base, *indices]
        )

    def extract(self, composite: Instruction, *path: int) -> Instruction:
        if not path:
            return composite
        return self.emit(op.CompositeExtract, types.type_at(composite.type, path), [composite], path)

    def insert(self, part: Instruction, composite: Instruction, *path: int) -> Instruction:
        if not path:
            return part
        return self.emit(op.CompositeInsert, composite.type, [part, composite], path)

    def construct(self, composite_type: Instruction, parts: list[Instruction]) -> Instruction:
        return self.emit(op.CompositeConstruct, composite_type, parts)

    def unsigned(self, integer: Instruction, width: int = 32) -> Instruction:
        """The low bits of a scalar, or all of it with zeros in front."""
        wanted = self.module.uint_type(width)
        if integer.op == op.Constant:
            return self.module.constant(wanted, integer.bits)
        if integer.type.width == width:
            return self.bitcast(integer, wanted)
        return self.emit(op.UConvert, wanted, [integer])

    def bitcast(self, value: Instruction, result_type: Instruction) -> Instruction:
        return value if value.type is result_type else self.emit(op.Bitcast, result_type, [value])

    def binary(self, opcode: int, left: Instruction, right: Instruction) -> Instruction:
        """An operation whose result has the type of its left operand."""
        return self.emit(opcode, left.type, [left, right])

    def compare(self, opcode: int, left: Instruction, right: Instruction) -> Instruction:
        result_type = self.module.bool_type_like(left.type)
        return self.emit(opcode, result_type, [left, right])

    def select(self, condition: Instruction, if_true: Instruction, if_false: Instruction) -> Instruction:
        return self.emit(op.Select, if_true.type, [condition, if_true, if_false])

    def call(self, callee: Function, arguments: list[Instruction]) -> Instruction:
        return self.emit(op.FunctionCall, callee.type, [callee, *arguments])

    def phi(self, value_type: Instruction, inputs: dict[Block, Instruction]) -> Instruction:
        """A phi of the current block. Predecessors not given here add to their `phi_inputs` later."""
        phi = Instruction(op.Phi, value_type, [], (), self.location)
        self.block.phis.append(phi)
        for predecessor, value in inputs.items():
            predecessor.phi_inputs[phi] = value
        return phi

    # Terminators.

    def is_terminated(self) -> bool:
        return self.block.terminator is not UNTERMINATED

    def terminate(
        self, opcode: int, operands: list[Instruction], targets: list[Block], literals: tuple[int, ...] = ()
    ) -> None:
        self.block.terminator = Instruction(opcode, NO_TYPE, operands, literals, self.location)
        self.block.targets = targets

    def branch(self, target: Block) -> None:
        self.terminate(op.Branch, [], [target])

    def branch_if(
        self, condition: Instruction, if_true: Block, if_false: Block, merge: Block | None = None
    ) -> None:
        """A conditional branch; with `merge`, the header of a selection."""
        self._open_selection(merge)
        self.terminate(op.BranchConditional, [condition], [if_true, if_false])

    def switch(
        self, selector: Instruction, default: Block, cases: dict[int, Block], merge: Block | None = None
    ) -> None:
        self._open_selection(merge)
        mask = (1 << selector.type.width) - 1
        self.terminate(
            op.Switch, [selector], [default, *cases.values()], tuple([case & mask for case in cases])
        )

    def ret(self, value: Instruction | None = None) -> None:
        self.terminate(op.Return if value is None else op.ReturnValue, [] if value is None else [value], [])

    def _open_selection(self, merge: Block | None) -> None:
        if merge is None:
            return
        header = self.block
        if header.continue_target is not None:  # one block cannot head both a loop and a selection
            self.branch(Block())
            self.enter(header.targets[0])
        self.block.merge = merge
