"""Reading the instructions between `OpFunction` and `OpFunctionEnd`."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary.decoder import Decoder
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import UNTERMINATED, Block, Function, Instruction, fresh_mark
from spirvkit._internal.spec import effects, families, grammar, op


class FunctionReader:
    """Marks each value as it is defined, so that one comparison checks most operands."""

    def __init__(self, decoder: Decoder, function: Function, global_value_mark: int) -> None:
        self.function = function
        self.has_forward_uses = False
        self._decoder = decoder
        self._global_value_mark = global_value_mark
        self._mark = fresh_mark()
        self._block: Block | None = None
        self._phis: list[tuple[Instruction, int, int]] = []
        self._defined_later: list[Instruction] = []

    def is_between_blocks(self) -> bool:
        return self._block is None

    def add_parameter(self, parameter: Instruction) -> None:
        if self.function.blocks:
            raise InvalidModuleError("a parameter stands after the first block")
        parameter.mark = self._mark
        self.function.parameters.append(parameter)

    def open_block(self, block: Block) -> None:
        self._expect_no_block()
        block.mark = self._mark
        self.function.blocks.append(block)
        self._block = block

    def add_phi(self, phi: Instruction, start: int, end: int) -> None:
        if (end - start) % 2:
            raise InvalidModuleError("OpPhi has a value without a block")
        block, decoder = self._current(phi.op), self._decoder
        for at in range(start, end, 2):
            if decoder.value(at).mark == 0:  # which is in order only if it comes over a back edge
                source = decoder.value(at + 1)
                self.has_forward_uses = self.has_forward_uses or (source.mark != 0 and source is not block)
        phi.mark = self._mark
        block.phis.append(phi)
        self._phis.append((phi, start, end))

    def add_merge(self, opcode: int, start: int, end: int) -> None:
        block = self._current(opcode)
        block.merge = self._label(start)
        if opcode == op.LoopMerge:
            start += 1
            block.continue_target = self._label(start)
        block.control = self._decoder.words.between(start + 1, end)

    def add_branch(self, branch: Instruction, start: int, end: int) -> None:
        words = self._decoder.words
        targets = self._current(branch.op).targets
        if branch.op != op.Branch:
            branch.operands.append(self._decoder.value(start))
            start += 1
        targets.append(self._label(start))
        if branch.op == op.BranchConditional:
            targets.append(self._label(start + 1))
            branch.literals = words.between(start + 2, end)
        elif branch.op == op.Switch:
            selector_type = branch.operand.type
            if selector_type.op != op.TypeInt:
                raise InvalidModuleError(f"the selector {branch.operand!r} of OpSwitch is not an integer")
            is_wide = selector_type.width > 32
            step = 3 if is_wide else 2
            if (end - start - 1) % step:
                raise InvalidModuleError("OpSwitch has a case without a target")
            mask = (1 << min(selector_type.width, 64)) - 1
            cases: list[int] = []
            for at in range(start + 1, end, step):
                cases.append((words.at(at) | words.at(at + 1) << 32 if is_wide else words.at(at)) & mask)
                targets.append(self._label(at + step - 1))
            branch.literals = tuple(cases)
        self.add(branch)

    def add_variable(self, variable: Instruction) -> None:
        initializer = variable.initializer
        if initializer is not None and initializer.mark != self._global_value_mark:
            raise InvalidModuleError(f"{variable!r} needs a constant to start from, not {initializer!r}")
        self.add(variable)

    def add_memory_access(self, access: Instruction) -> None:
        self.add(access)
        pointer = access.pointer
        if not types.is_pointer(types.scalar_of(pointer.type)) and pointer.mark != 0:
            raise InvalidModuleError(f"{access!r} needs a pointer, not {pointer!r}")

    def add(self, instruction: Instruction) -> None:
        opcode = instruction.op
        block = self._current(opcode)
        for operand in instruction.operands:
            if operand.mark != self._mark and operand.mark != self._global_value_mark:
                self._check_unusual(instruction, operand)
            elif operand.op == op.Label:
                raise InvalidModuleError(f"{instruction!r} needs a value, not {operand!r}")
        instruction.mark = self._mark
        if effects.is_terminator(opcode):
            if block.terminator is UNTERMINATED:  # else this is the OpUnreachable after an Abort
                block.terminator = instruction
            self._block = block if opcode == op.Abort else None
        elif effects.is_variable(opcode):
            self.function.variables.append(instruction)
        elif opcode == op.CompositeConstructContinuedINTEL and block.body:
            block.body[-1].operands.extend(instruction.operands)
        elif block.terminator is UNTERMINATED:
            block.body.append(instruction)
        elif not effects.is_debug(opcode):
            raise InvalidModuleError(f"{instruction!r} follows an Abort")

    def finish(self) -> None:
        self._expect_no_block()
        decoder = self._decoder
        for phi, start, end in self._phis:
            decoder.start = start - 3
            for at in range(start, end, 2):
                value = decoder.value(at)
                if value.mark != self._global_value_mark:
                    self._expect_local(value)
                source = decoder.block(at + 1)
                self._expect_local(source)
                source.phi_inputs[phi] = value
        for value in self._defined_later:
            self._expect_local(value)
        if self._phis:
            for block in self.function.blocks:
                fed = [phi for target in block.successors() for phi in target.phis]
                for phi in fed:
                    if phi not in block.phi_inputs:
                        raise InvalidModuleError(f"{phi!r} has no value for its predecessor {block!r}")
                if len(block.phi_inputs) > len(fed):  # A phi names it, though it does not lead there.
                    block.phi_inputs = {phi: block.phi_inputs[phi] for phi in fed}

    def _check_unusual(self, user: Instruction, operand: Instruction) -> None:
        """An operand that is not a value defined by now."""
        opcode = user.op
        if opcode == op.FunctionCall and operand is user.operands[0] and operand.op == op.Function:
            return
        if operand.op == op.AliasScopeListDeclINTEL and opcode in families.LOADS_AND_STORES:
            return
        is_local = operand.mark > self._global_value_mark and operand.op != op.Function
        if operand.mark == 0 and grammar.form(operand.op).has_type and operand.op != op.Function:
            # Front ends that leave structuring to us may not have sorted their blocks either.
            self.has_forward_uses = True
            self._defined_later.append(operand)
        elif is_local:
            self._expect_local(operand)
        elif (
            not (opcode == op.ExtInst or opcode >= op.EnqueueMarker) or op.GLSL_BASE <= opcode < op.DEBUG_BASE
        ):
            raise InvalidModuleError(f"{user!r} needs a value, not {operand!r}")

    def _label(self, position: int) -> Block:
        block = self._decoder.block(position)
        self._defined_later.append(block)
        return block

    def _expect_local(self, value: Instruction) -> None:
        if value.mark != self._mark:
            raise InvalidModuleError(
                f"{value!r} is used in {self.function!r}, but is no value or block of it"
            )

    def _current(self, opcode: int) -> Block:
        if self._block is None:
            raise InvalidModuleError(f"{grammar.form(opcode).name} stands outside any block")
        return self._block

    def _expect_no_block(self) -> None:
        if self._block is not None:
            raise InvalidModuleError(f"{self._block!r} has no terminator")
