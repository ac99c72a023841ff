"""Remove what only tools read.

`strip_debug` removes names, sources, locations and the debug information sets. `DebugPrintf` and
reflection sets stay, with the strings that they use.

`strip_nonsemantic` removes every NonSemantic set, `DebugPrintf` included, and the decorations that
only carry HLSL reflection. Names and `OpLine` stay.

    OpName %x "speed"
    OpLine %file 3 1                =>     %x = OpFAdd %float %a %b
    %x = OpFAdd %float %a %b
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Instruction, Location
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, grammar, op

_SOURCE_OPCODES: Final = (op.Source, op.SourceContinued, op.SourceExtension, op.ModuleProcessed)
_NON_SEMANTIC_EXTENSIONS: Final = ("SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction")
_REFLECTION_EXTENSIONS: Final = ("SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type")
_REFLECTION_DECORATIONS: Final = (
    enums.Decoration.CounterBuffer,
    enums.Decoration.UserSemantic,
    enums.Decoration.UserTypeGOOGLE,
)


def strip_debug(module: Module, context: Context) -> bool:
    changed = remove_sets(module, grammar.DEBUG_SETS)
    preamble = [each for each in module.preamble if each.op not in _SOURCE_OPCODES]
    changed = changed or len(preamble) < len(module.preamble)
    module.preamble = preamble
    for instruction in _everything(module):
        if not (
            instruction.name is None and instruction.member_names is None and instruction.location is None
        ):
            instruction.name = None
            instruction.member_names = None
            instruction.location = None
            changed = True
    return _remove_unused_strings(module) or changed


def strip_nonsemantic(module: Module, context: Context) -> bool:
    changed = remove_sets(module, (grammar.NON_SEMANTIC,))
    locations: dict[Location, Location | None] = {}
    needs_interning = False
    for instruction in _everything(module):
        location = instruction.location
        if location is not None and (location.scope is not None or location.debug_span is not None):
            if location not in locations:
                is_empty = location.span is None and location.frame is None
                locations[location] = None if is_empty else Location(location.span, location.frame)
            instruction.location = locations[location]
        if instruction.decorations:
            kept = tuple(
                [each for each in instruction.decorations if each.kind not in _REFLECTION_DECORATIONS]
            )
            if len(kept) < len(instruction.decorations):
                instruction.decorations = kept
                needs_interning = needs_interning or instruction.op != op.Variable
                changed = True
    if needs_interning:
        module.resolve()
    changed = _remove_extensions(module, _REFLECTION_EXTENSIONS) or changed
    if changed:
        _remove_unused_strings(module)
    return changed


def _everything(module: Module) -> list[Instruction]:
    found = module.globals + module.preamble + module.epilogue
    for function in module.functions:
        found.append(function)
        found.extend(function.parameters)
        found.extend(function.blocks)
        found.extend(function.instructions())
    return found


def remove_sets(module: Module, prefixes: tuple[str, ...]) -> bool:
    """Remove the imports whose names start so, their instructions, and whatever refers to those."""
    imports = [each for each in module.globals if each.op == op.ExtInstImport]
    gone = {each for each in imports if each.text.startswith(prefixes)}
    keeps_printf = not grammar.PRINTF_SET.startswith(prefixes)
    has_non_semantic = any(each.text.startswith(grammar.NON_SEMANTIC) for each in imports if each not in gone)
    for instruction in _everything(module):
        opcode = instruction.op
        is_extended = opcode == op.ExtInst or opcode == op.ExtInstWithForwardRefsKHR
        if opcode == op.DebugPrintf and keeps_printf:
            has_non_semantic = True
        elif (
            opcode == op.DebugPrintf
            or effects.is_debug(opcode)
            or (is_extended and not gone.isdisjoint(instruction.operands))
        ):
            gone.add(instruction)
    if gone:
        module.remove_globals([each for each in module.globals if each in gone])
        module.epilogue = [each for each in module.epilogue if each not in gone]
        for function in module.functions:
            for block in function.blocks:
                block.body = [each for each in block.body if each not in gone]
    return (not has_non_semantic and _remove_extensions(module, _NON_SEMANTIC_EXTENSIONS)) or len(gone) > 0


def _remove_extensions(module: Module, names: tuple[str, ...]) -> bool:
    before = len(module.extensions)
    module.extensions = [each for each in module.extensions if each not in names]
    return len(module.extensions) < before


def _remove_unused_strings(module: Module) -> bool:
    unused = {each: None for each in module.globals if each.op == op.String}
    if unused:
        for instruction in _everything(module):
            for operand in instruction.operands:
                if operand.op == op.String:
                    unused.pop(operand, None)
            location = instruction.location
            if location is not None:
                spans = [location.span]
                frame = location.frame
                while frame is not None:
                    unused.pop(frame.callee.resolved(), None)
                    spans.append(frame.call_site)
                    frame = frame.caller
                for span in spans:
                    if span is not None:
                        unused.pop(span.file.resolved(), None)
    module.remove_globals(list(unused))
    return len(unused) > 0
