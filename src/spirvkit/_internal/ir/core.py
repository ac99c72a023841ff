"""The objects that code is made of.

An instruction is its own value, and operands are references to other instructions: ids exist only
in the reader and the writer. Types, constants and variables are instructions too, and so are
blocks (`OpLabel`) and functions (`OpFunction`). The differences from the binary form are these.

- Names, decorations and source locations live on their instruction and disappear with it.
- Instructions of GLSL.std.450, DebugInfo, DebugPrintf and rust-gpu's set have opcodes of their own
  (`op.GlslSqrt`, `op.DebugValue`, `op.Abort`) and no import operand. Other sets keep `op.ExtInst`.
- A block holds its branch targets and merge information; its terminator holds only values.
- A phi has no operands. Each predecessor says in `phi_inputs` what it passes to the phi, so edges
  can be moved and dropped, and blocks split and joined, without touching the block they lead to.
- There are no use lists. `replace_with` leaves a forwarding link, and one `resolve` sweep follows
  all the links. A pass resolves before it returns.
"""

from __future__ import annotations

from itertools import count
from typing import Final

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.spec import grammar, op, strings

WHOLE: Final = -1  # the member index of a decoration that applies to its whole target

_epochs: Final = count(1)


def fresh_mark() -> int:
    """A number above every `Instruction.mark` so far, with room to add any 32-bit number to it."""
    return next(_epochs) << 32


class Decoration:
    """An immutable decoration. Execution modes have the same shape, and use this class too."""

    def __init__(
        self,
        kind: int,
        literals: tuple[int, ...] = (),
        member: int = WHOLE,
        operands: tuple[Instruction, ...] = (),
        is_string: bool = False,
    ) -> None:
        self.kind = kind
        self.literals = literals
        self.member = member
        self.operands = operands
        self.is_string = is_string  # spelled OpDecorateString

    @property
    def value(self) -> int:
        return self.literals[0]

    @property
    def text(self) -> str:
        return strings.decode(self.literals)

    def key(self) -> object:
        """Equal for decorations that say the same."""
        return (self.kind, self.member, self.literals, self.operands)

    def on_member(self, member: int) -> Decoration:
        return Decoration(self.kind, self.literals, member, self.operands, self.is_string)


class Span:
    """An immutable range of source text. `file` is an `OpString` or a `DebugSource`."""

    def __init__(
        self,
        file: Instruction,
        line: int,
        column: int,
        end_line: int = 0,
        end_column: int = 0,
        is_rust: bool = False,
    ) -> None:
        self.file = file
        self.line = line
        self.column = column
        self.end_line = end_line
        self.end_column = end_column
        self.is_rust = is_rust  # from rust-gpu's set, where columns count from 0

    @property
    def filename(self) -> str:
        file = self.file.resolved()
        return (file.operands[0] if file.op == op.DebugSource else file).text


class Frame:
    """An immutable link in a stack of inlined calls, innermost first. `callee` is an `OpString`."""

    def __init__(self, callee: Instruction, call_site: Span | None, caller: Frame | None) -> None:
        self.callee = callee
        self.call_site = call_site
        self.caller = caller
        self.depth: int = 1 if caller is None else caller.depth + 1


class Location:
    """Where an instruction came from. Immutable, and shared by runs of instructions.

    `span` is from `OpLine` or rust-gpu's set, and `frame` from the latter; the rest is from
    `DebugLine` and `DebugScope`. No sweep rewrites a location: read its references with `resolved`.
    """

    def __init__(
        self,
        span: Span | None = None,
        frame: Frame | None = None,
        debug_span: Span | None = None,
        scope: Instruction | None = None,
        inlined_at: Instruction | None = None,
    ) -> None:
        self.span = span
        self.frame = frame
        self.debug_span = debug_span
        self.scope = scope
        self.inlined_at = inlined_at

    @property
    def source(self) -> Span | None:
        """The place in the source, whichever instruction gave it."""
        return self.span if self.span is not None else self.debug_span


class Instruction:
    """An opcode with its id operands and its literal words, each kept in their own order."""

    def __init__(
        self,
        opcode: int,
        result_type: Instruction | None,
        operands: list[Instruction],
        literals: tuple[int, ...] = (),
        location: Location | None = None,
    ) -> None:
        self.op = opcode
        self.operands = operands
        self.literals = literals
        self.location = location
        self.decorations: tuple[Decoration, ...] = ()
        self.name: str | None = None
        self.hint: str | None = None  # a name for text output, which passes on to whatever replaces this
        self.member_names: dict[int, str] | None = None
        self.replacement: Instruction | None = None
        self.id = 0  # in the input, for messages
        self.mark = 0  # scratch for one walk at a time; see `fresh_mark`
        self.tally = 0  # scratch for `UseCounts`
        # Only NO_TYPE passes None, which spares every reader of `type` a check.
        self.type: Instruction = self if result_type is None else result_type

    def __repr__(self) -> str:
        label = self.name or self.id
        return grammar.form(self.op).name + (f" %{label}" if label else "")

    def replace_with(self, value: Instruction) -> None:
        """Have the next `resolve` drop this instruction and give its users `value`."""
        if value is not self:
            self.replacement = value
        if self.hint is not None and value.hint is None:
            value.hint = self.hint

    def resolved(self) -> Instruction:
        final = self
        while final.replacement is not None:
            final = final.replacement
        link = self
        while link.replacement is not None:  # shorten the chain, so that all look-ups together are linear
            following = link.replacement
            link.replacement = final
            link = following
        return final

    def resolve_operands(self) -> None:
        if self.type.replacement is not None:
            self.type = self.type.resolved()
        for position, operand in enumerate(self.operands):
            if operand.replacement is not None:
                self.operands[position] = operand.resolved()
        for decoration in self.decorations:
            if decoration.operands:
                self.decorations = resolved_decorations(self.decorations)
                break

    def become(self, opcode: int, operands: list[Instruction], literals: tuple[int, ...] = ()) -> None:
        """Compute the same value another way."""
        self.op = opcode
        self.operands = operands
        self.literals = literals

    def clone(self) -> Instruction:
        """A copy with the same operands."""
        twin = Instruction(self.op, self.type, self.operands.copy(), self.literals, self.location)
        twin.decorations = self.decorations
        twin.name = self.name
        twin.hint = self.hint
        twin.member_names = self.member_names
        twin.id = self.id
        return twin

    # Decorations.

    def decoration(self, kind: int, member: int = WHOLE) -> Decoration | None:
        for decoration in self.decorations:
            if decoration.kind == kind and decoration.member == member:
                return decoration
        return None

    def has(self, kind: int, member: int = WHOLE) -> bool:
        return len(self.decorations) > 0 and self.decoration(kind, member) is not None

    def decoration_value(self, kind: int, member: int = WHOLE) -> int | None:
        decoration = self.decoration(kind, member)
        return None if decoration is None else decoration.value

    def decorate(self, kind: int, *literals: int, member: int = WHOLE) -> None:
        """Add or replace a decoration. Not for interned types and constants, which are shared."""
        self.undecorate(kind, member)
        self.decorations = (*self.decorations, Decoration(kind, literals, member))

    def undecorate(self, kind: int, member: int = WHOLE) -> None:
        if self.has(kind, member):
            self.decorations = tuple([d for d in self.decorations if d.kind != kind or d.member != member])

    # Operands of types.

    @property
    def width(self) -> int:
        """Of an integer or float type, in bits."""
        return self.literals[0]

    @property
    def signed(self) -> bool:
        """Of an integer type."""
        return self.literals[1] != 0

    @property
    def element(self) -> Instruction:
        """What a vector, matrix or array type is made of."""
        return self.operands[0]

    @property
    def length(self) -> Instruction:
        """The constant or specialization constant that sizes an array type."""
        return self.operands[1]

    @property
    def pointee(self) -> Instruction:
        """Of a pointer type."""
        return self.operands[0]

    @property
    def storage_class(self) -> int:
        """Of a pointer type or a variable."""
        return self.literals[0]

    # Operands of values.

    @property
    def bits(self) -> int:
        """A scalar constant's bits as an unsigned number; 0 or 1 for a boolean."""
        words = self.literals
        if not words:
            return int(self.op == op.ConstantTrue or self.op == op.SpecConstantTrue)
        value = words[0]
        for position in range(1, len(words)):
            value |= words[position] << 32 * position
        width = self.type.width
        return value if width >= 32 else value & ((1 << width) - 1)

    @property
    def text(self) -> str:
        """Of an `OpString` or an import."""
        return strings.decode(self.literals)

    @property
    def initializer(self) -> Instruction | None:
        """Of an `OpVariable`."""
        return self.operands[0] if self.operands else None

    @property
    def operand(self) -> Instruction:
        """The only operand: of a unary operation, a copy, an extract, a return or a branch."""
        return self.operands[0]

    @property
    def lane(self) -> int:
        """Which lane of a vector an extract or insert concerns."""
        return self.literals[0]

    @property
    def mask(self) -> int:
        """The memory operands of an access, or the image operands of an image instruction; else 0."""
        return self.literals[0] if self.literals else 0

    @property
    def pointer(self) -> Instruction:
        """Where a load, store or atomic goes; the base of an access chain."""
        return self.operands[0]

    @property
    def stored(self) -> Instruction:
        """The value of a store."""
        return self.operands[1]

    @property
    def indices(self) -> list[Instruction]:
        """Of an access chain."""
        return self.operands[1:]

    @property
    def described(self) -> Instruction:
        """The variable of a `DebugDeclare`, or the value of a `DebugValue`."""
        return self.operands[1]

    @property
    def wrapped_op(self) -> int:
        """The operation of an `OpSpecConstantOp`."""
        return self.literals[0]

    @property
    def callee(self) -> Function:
        function = self.operands[0]
        assert isinstance(function, Function)
        return function

    @property
    def arguments(self) -> list[Instruction]:
        """Of a call or an `op.ExtInst`."""
        return self.operands[1:]

    @property
    def set_name(self) -> str:
        """The import name of an `op.ExtInst`; "" for any other instruction."""
        is_extended = self.op == op.ExtInst or self.op == op.ExtInstWithForwardRefsKHR
        return self.operands[0].text if is_extended else ""


NO_TYPE: Final = Instruction(op.Nop, None, [])  # the type of whatever has none
UNTERMINATED: Final = Instruction(op.Nop, NO_TYPE, [])  # the terminator of a block being built


class Block(Instruction):
    """Phis, a body and a terminator.

    `targets` is [target] for a branch, [if true, if false] for a conditional one, and
    [default, *cases] for a switch, whose terminator has one literal per case, whatever its width.
    `phi_inputs` has a value for each phi of each target; other entries mean nothing.
    """

    def __init__(self) -> None:
        super().__init__(op.Label, NO_TYPE, [])
        self.phis: list[Instruction] = []
        self.body: list[Instruction] = []
        self.terminator: Instruction = UNTERMINATED
        self.targets: list[Block] = []
        self.phi_inputs: dict[Instruction, Instruction] = {}
        self.merge: Block | None = None  # set on the header of a selection or a loop
        self.continue_target: Block | None = None  # set on the header of a loop
        self.control: tuple[int, ...] = (0,)  # the selection or loop control mask and its parameters
        self.index = 0  # the position in the function, as of the last analysis

    def successors(self) -> list[Block]:
        """The targets, each once."""
        targets = self.targets
        if len(targets) < 2 or (len(targets) == 2 and targets[0] is not targets[1]):
            return targets
        return list(dict.fromkeys(targets))

    def jump(self, target: Block) -> None:
        """End in a plain branch, from the same source location as before."""
        self.terminator = Instruction(op.Branch, NO_TYPE, [], (), self.terminator.location)
        self.targets = [target]

    def take_exit(self, other: Block) -> None:
        """Take over how `other` ends, selection merge included, and leave it unterminated.

        A loop merge stays: it belongs where the back edge arrives.
        """
        self.terminator = other.terminator
        self.targets = other.targets
        self.phi_inputs = other.phi_inputs
        other.terminator = UNTERMINATED
        other.targets = []
        other.phi_inputs = {}
        if other.merge is not None and other.continue_target is None:
            self.merge = other.merge
            self.control = other.control
            other.clear_merge()

    def clear_merge(self) -> None:
        self.merge = None
        self.continue_target = None
        self.control = (0,)

    def resolve(self) -> None:
        if self.phis:
            self.phis = _surviving(self.phis)
        self.body = _surviving(self.body)
        self.terminator.resolve_operands()
        if len(self.phi_inputs) > 0 and not self._has_current_phi_inputs():
            inputs = self.phi_inputs
            self.phi_inputs = {}
            for target in self.successors():
                for phi in target.phis:
                    if phi.replacement is None:
                        self.phi_inputs[phi] = inputs[phi].resolved()

    def _has_current_phi_inputs(self) -> bool:
        count = 0
        for target in self.successors():
            for phi in target.phis:
                if phi.replacement is None:
                    count += 1
                    if self.phi_inputs[phi].replacement is not None:
                        return False
        return count == len(self.phi_inputs)


class Function(Instruction):
    """`type` is the return type. A function without blocks is a declaration.

    The first block is the entry, and every block comes after those that dominate it.
    """

    def __init__(self, return_type: Instruction, control: int = 0) -> None:
        super().__init__(op.Function, return_type, [])
        self.control = control
        self.parameters: list[Instruction] = []
        self.variables: list[Instruction] = []
        self.blocks: list[Block] = []
        self.execution_modes: tuple[Decoration, ...] = ()
        self.graph: object = None  # what `analysis/graphs.py` remembers

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def has_loop(self) -> bool:
        for block in self.blocks:
            if block.continue_target is not None:
                return True
        return False

    def instructions(self) -> list[Instruction]:
        """The locals, then every phi, body instruction and terminator, in order."""
        found = self.variables.copy()
        for block in self.blocks:
            for phi in block.phis:
                found.append(phi)
            for instruction in block.body:
                found.append(instruction)
            found.append(block.terminator)
        return found

    def resolve(self) -> None:
        """Drop replaced instructions, and point their users at the replacements."""
        self.resolve_operands()
        self.parameters = _surviving(self.parameters)
        self.variables = _surviving(self.variables)
        for block in self.blocks:
            block.resolve()


def _surviving(instructions: list[Instruction]) -> list[Instruction]:
    """The same list if all survive: in a large function, a new one would land far from its block."""
    all_survive = True
    for instruction in instructions:
        if instruction.replacement is None:
            instruction.resolve_operands()
        else:
            all_survive = False
    return instructions if all_survive else [each for each in instructions if each.replacement is None]


def resolved_decorations(decorations: tuple[Decoration, ...]) -> tuple[Decoration, ...]:
    return tuple(
        [
            Decoration(d.kind, d.literals, d.member, tuple([o.resolved() for o in d.operands]), d.is_string)
            for d in decorations
        ]
    )


def decoration_set(decorations: tuple[Decoration, ...]) -> object:
    """Equal for two lists of decorations that say the same, in any order."""
    return frozenset([decoration.key() for decoration in decorations]) if decorations else None


def diagnose(code: str, place: Instruction | None, message: str, advice: str | None = None) -> Diagnostic:
    """A diagnostic about an instruction, with its source line if that is known."""
    span = None if place is None or place.location is None else place.location.source
    if span is None:
        return Diagnostic(code, message, advice, None if place is None else repr(place))
    return Diagnostic(code, message, advice, repr(place), span.filename, span.line, span.column)
