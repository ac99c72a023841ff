"""Carry numbers in place of chosen references, and make each reference again where it is used.

    %p = OpPhi %ptr %a_i %then %b_j %else               %tag = OpPhi %uint %1 %then %2 %else
    OpStore %p %x                               =>      %at = OpPhi %uint %i %then %j %else
                                                        if (%tag == 1) a[%at] = %x; else b[%at] = %x;

In a composite or a variable, the tag and the indices are packed into one struct.
"""

from __future__ import annotations

from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.pointers import choices
from spirvkit._internal.passes.legalize.pointers.candidates import Candidates
from spirvkit._internal.passes.legalize.pointers.choices import Case, Choice
from spirvkit._internal.passes.legalize.pointers.dispatch import dispatch
from spirvkit._internal.passes.legalize.pointers.recipes import as_it_is
from spirvkit._internal.spec import effects, families, op


class Lowering:
    def __init__(self, module: Module, candidates: Candidates) -> None:
        self._module = module
        self._candidates = candidates
        self._references = candidates.references
        self._index_type = choices.index_type(module)
        self._width = max([each.slot_count() for each in candidates.numbers])
        members = [module.uint_type(), *[self._index_type] * self._width]
        self._packed_type = module.struct_type(members, "Reference") if self._width else members[0]
        self._types = TypeConverter(module, self._stand_in)
        self._choices: dict[Instruction, Choice] = {}
        self._phis: dict[Instruction, list[Instruction]] = {}  # that stand for each phi of a reference
        self._retyped: set[Instruction] = set()
        self._constants: dict[Instruction, Instruction] = {}

    def run(self) -> list[Function]:
        """Gives the functions that changed."""
        module = self._module
        functions = [each for each in module.functions if any(map(self._is_affected, each.instructions()))]
        for variables in [module.globals, *[each.variables for each in functions]]:
            holders = [
                each for each in variables if each.op == op.Variable and each in self._candidates.chosen
            ]
            variables += [self._holder_of_numbers(each) for each in holders]
        for function in functions:
            self._lower_function(function)
        module.resolve()
        return functions

    def _is_affected(self, instruction: Instruction) -> bool:
        candidates = self._candidates
        return (
            candidates.carries(instruction)
            or not candidates.chosen.isdisjoint([instruction, *instruction.operands])
            or self._is_comparison(instruction)
        )

    def _is_comparison(self, instruction: Instruction) -> bool:
        is_comparison = instruction.op in families.POINTER_COMPARISONS
        return is_comparison and self._references.is_fixed(instruction.pointer.type)

    def _stand_in(self, old: Instruction) -> Instruction | None:
        if self._references.is_fixed(old):
            return self._packed_type
        return None if self._references.holds_fixed(old) else old

    def _holder_of_numbers(self, variable: Instruction) -> Instruction:
        """The old variable keeps its type, which recipes mention."""
        twin = variable.clone()
        twin.type = self._module.pointer_type(
            variable.storage_class, self._types.convert(variable.type.pointee)
        )
        twin.operands = [self._constant(each) for each in variable.operands]
        twin.decorations = ()
        variable.replace_with(twin)
        return twin

    # Instructions.

    def _lower_function(self, function: Function) -> None:
        builder = Builder(self._module, function)
        blocks = builder.take_blocks()
        old_phis = {block: block.phis for block in blocks}
        for block in blocks:
            self._replace_phis(block)
        for block in blocks:
            inputs = block.phi_inputs
            fed = [phi for target in block.successors() for phi in old_phis[target]]
            for instruction in builder.rebuild(block):
                builder.location = instruction.location
                self._lower(builder, instruction)
            for phi in fed:
                if phi in self._phis:
                    words = self._words(builder, inputs.pop(phi), len(self._phis[phi]))
                    inputs.update(zip(self._phis[phi], words, strict=True))
                elif phi in self._retyped:
                    inputs[phi] = self._data(builder, inputs[phi])
            builder.finish()

    def _replace_phis(self, block: Block) -> None:
        phis: list[Instruction] = []
        for phi in block.phis:
            if self._references.is_fixed(phi.type):
                word_types = [self._module.uint_type(), *[self._index_type] * self._width_of(phi)]
                self._phis[phi] = [Instruction(op.Phi, each, [], (), phi.location) for each in word_types]
                self._choices[phi] = self._from_words(phi, self._phis[phi])
            elif self._references.holds_fixed(phi.type):
                self._retype(phi)
            phis += self._phis.get(phi, [phi])
        block.phis = phis

    def _lower(self, builder: Builder, instruction: Instruction) -> None:
        candidates = self._candidates
        is_reference = self._references.is_fixed(instruction.type)
        if effects.is_debug(instruction.op):
            if not any(
                each in candidates.chosen or self._is_composite(each) for each in instruction.operands
            ):
                builder.keep(instruction)
        elif self._is_comparison(instruction):
            instruction.replace_with(
                choices.compared(builder, instruction, *map(self._choice, instruction.operands))
            )
        elif is_reference and not candidates.carries(instruction):
            sources = [self._choice(each) for each in candidates.sources(instruction)]
            if sources:
                self._choices[instruction] = choices.derived(builder, instruction, sources)
            if instruction not in candidates.chosen:
                builder.keep(instruction)
        elif is_reference and instruction.op == op.Select:
            self._lower_select(builder, instruction)
        elif is_reference and instruction.op != op.Undef:
            packed = self._lower_user(builder, instruction)
            words = (
                [builder.extract(packed, at) for at in range(1 + self._width)] if self._width else [packed]
            )
            self._choices[instruction] = self._from_words(instruction, words)
        elif not is_reference:
            result = self._lower_user(builder, instruction)
            if result is not instruction:
                instruction.replace_with(result)

    def _lower_select(self, builder: Builder, select: Instruction) -> None:
        condition, *options = select.operands
        if_true, if_false = [self._words(builder, each, 1 + self._width_of(select)) for each in options]
        words = [builder.select(condition, *pair) for pair in zip(if_true, if_false, strict=True)]
        self._choices[select] = self._from_words(select, words)

    def _lower_user(self, builder: Builder, user: Instruction) -> Instruction:
        """An instruction may go through some references, and take others as data."""
        through: dict[int, Choice] = {}
        takes_data = self._candidates.carries(user) and user.op != op.Load
        for position, operand in enumerate(user.operands):
            if takes_data or (user.op == op.Store and position == 1):
                user.operands[position] = self._data(builder, operand)
            elif operand in self._candidates.chosen:
                through[position] = self._choice(operand)
        if self._references.holds_fixed(user.type):
            user = user.clone() if self._references.is_fixed(user.type) else user
            self._retype(user)
        if not through:
            return builder.keep(user)
        return dispatch(builder, user, through, self._candidates.non_uniform_roots)

    def _retype(self, value: Instruction) -> None:
        value.type = self._types.convert(value.type)
        value.decorations = ()
        self._retyped.add(value)

    def _is_composite(self, value: Instruction) -> bool:
        """Whether this has references as parts, or had."""
        is_reference = self._references.is_fixed(value.type)
        return value in self._retyped or (self._references.holds_fixed(value.type) and not is_reference)

    # References as numbers.

    def _choice(self, reference: Instruction) -> Choice:
        found = self._choices.get(reference)
        if found is not None:
            return found
        recipes = self._candidates.of(reference)  # at most one, for a variable or a constant
        return Choice(self._module.uint(0), dict(enumerate([Case(each, []) for each in recipes])))

    def _width_of(self, reference: Instruction) -> int:
        return max([each.slot_count() for each in self._candidates.of(reference)], default=0)

    def _from_words(self, reference: Instruction, words: list[Instruction]) -> Choice:
        tag, *indices = words
        numbers = self._candidates.numbers
        cases = {
            numbers[each]: Case(each, indices[: each.slot_count()]) for each in self._candidates.of(reference)
        }
        return Choice(tag, cases)

    def _words(self, builder: Builder, reference: Instruction, count: int) -> list[Instruction]:
        """The number of the recipe, then the indices."""
        choice = self._choice(reference)
        numbers = {at: self._candidates.numbers[case.recipe] for at, case in choice.cases.items()}
        words = [choice.tag]
        if len(numbers) < 2 or list(numbers) != list(numbers.values()):
            tags = {at: self._module.uint(number) for at, number in numbers.items()}
            words = [choices.by_case(builder, choice, tags, choice.tag.type)]
        for slot in range(count - 1):
            fillers = {
                at: case.fillers[slot] for at, case in choice.cases.items() if slot < len(case.fillers)
            }
            indices = {each: choices.as_index(builder, each) for each in dict.fromkeys(fillers.values())}
            by_tag = {at: indices[each] for at, each in fillers.items()}
            words.append(choices.by_case(builder, choice, by_tag, self._index_type))
        return words

    def _data(self, builder: Builder, value: Instruction) -> Instruction:
        """A value with numbers in place of the references in it."""
        if not self._references.is_fixed(value.type):
            return self._constant(value)
        words = self._words(builder, value, 1 + self._width)
        return builder.construct(self._packed_type, words) if self._width else words[0]

    def _constant(self, wanted: Instruction) -> Instruction:
        """`_data` of what needs no code. Values that were computed have their new types already."""
        module = self._module
        done = self._constants
        pending = [wanted]
        while pending:
            value = pending.pop()
            new_type = self._types.convert(value.type)
            if new_type is value.type:
                done[value] = value
            elif value.op == op.Variable:
                tag = module.uint(self._candidates.numbers[as_it_is(value)])
                zeros = [module.constant(self._index_type, 0)] * self._width
                done[value] = module.composite(new_type, [tag, *zeros]) if zeros else tag
            elif all(each in done for each in value.operands):
                done[value] = module.intern(value.op, new_type, [done[each] for each in value.operands])
            else:
                pending += [value, *[each for each in value.operands if each not in done]]
        return done[wanted]
