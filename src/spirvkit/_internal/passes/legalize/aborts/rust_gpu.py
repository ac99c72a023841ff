"""What else is private to rust-gpu: its decorations and its locations."""

from __future__ import annotations

from spirvkit._internal.analysis.uses import all_values
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import WHOLE, Decoration, Location, Span, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import enums, grammar, op


def settle_decorations(module: Module, context: Context) -> None:
    """Raise the deferred errors ("zombies") on what is reachable, and drop the private decorations."""
    if any(_private_text(d).startswith("Z") for each in all_values(module) for d in each.decorations):
        while run_passes("dce promote simplify-parameters", module, context):
            pass  # a parameter that goes may leave its argument unused, and so on up the calls
    changed = False
    for instruction in all_values(module):
        texts = [_private_text(decoration) for decoration in instruction.decorations]
        for text in texts:
            if text.startswith("Z"):
                raise UnsupportedError(
                    diagnose("deferred-error", instruction, f"rust-gpu could not compile this: {text[1:]!r}")
                )
        if any(texts):
            instruction.decorations = tuple([d for d in instruction.decorations if not _private_text(d)])
            changed = True
    if changed:
        module.resolve()  # types and constants may have differed only in these


def remove_private_set(module: Module) -> None:
    """Locations become `OpLine`s, and frames and imports go."""
    plain: dict[Location, Location] = {}
    for instruction in all_values(module):
        old = instruction.location
        if old is not None:
            if old not in plain:
                span = None if old.span is None else Span(old.span.file, old.span.line, old.span.column)
                plain[old] = Location(span, None, old.debug_span, old.scope, old.inlined_at)
            instruction.location = plain[old]
    imports = [each for each in module.globals if each.op == op.ExtInstImport]
    module.remove_globals([each for each in imports if each.text.startswith(grammar.RUST_SET)])
    module.rust_set = None


def _private_text(decoration: Decoration) -> str:
    """Starts with L for a location and Z for an error; empty for any other decoration."""
    if decoration.kind != enums.Decoration.UserTypeGOOGLE or decoration.member != WHOLE:
        return ""
    return decoration.text if decoration.text.startswith(("L", "Z")) else ""
