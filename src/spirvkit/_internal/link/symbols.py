"""Pairing imports with exports, by the name in `LinkageAttributes`."""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.base.errors import LinkError
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.link.matching import match_types, merge_pairs, show_type_of
from spirvkit._internal.link.unit import Declaration, Unit
from spirvkit._internal.spec import enums


class _Symbol:
    """The declarations of one name."""

    def __init__(self) -> None:
        self.exports: list[Declaration] = []
        self.shared: list[Declaration] = []  # LinkOnceODR: any one of them will do
        self.imports: list[Declaration] = []


def resolve_symbols(units: list[Unit], allow_partial_linkage: bool) -> None:
    """Replace all declarations of a name with its definition, or with one import if there is none."""
    for name, symbol in _symbols(units).items():
        if len(symbol.exports) > 1:
            first, second = symbol.exports[:2]
            raise LinkError(f"{name!r} is exported by both {first.unit.name} and {second.unit.name}")
        kept, *others = symbol.exports + symbol.shared + symbol.imports
        is_defined = len(symbol.exports) + len(symbol.shared) > 0
        # OpenCL imports its built-in variables, and the driver defines them.
        if not (is_defined or allow_partial_linkage or kept.value.has(enums.Decoration.BuiltIn)):
            raise LinkError(
                f"{kept.unit.name} imports {name!r}, which no input exports; "
                "add that input, or use --allow-partial-linkage"
            )
        for other in others:
            pairs = match_types(kept.value, other.value)
            if pairs is None:
                raise LinkError(
                    f"{name!r} is {show_type_of(kept.value)} in {kept.unit.name}, "
                    f"but {show_type_of(other.value)} in {other.unit.name}"
                )
            merge_pairs([*pairs, (kept.value, other.value)])


def definitions(units: list[Unit]) -> dict[Instruction, Instruction]:
    """For each declaration, the definition that `resolve_symbols` would put in its place."""
    return {
        user.value: definition.value
        for symbol in _symbols(units).values()
        for definition in (symbol.exports + symbol.shared)[:1]
        for user in symbol.shared + symbol.imports
    }


def _symbols(units: list[Unit]) -> dict[str, _Symbol]:
    symbols: dict[str, _Symbol] = {}
    for unit in units:
        for declared in _linkable(unit.module):
            linkage = declared.decoration(enums.Decoration.LinkageAttributes)
            if linkage is None:
                continue
            symbol = symbols.setdefault(linkage.text, _Symbol())
            declaration = Declaration(unit, declared)
            *_, linkage_type = linkage.literals
            if linkage_type == enums.LinkageType.Import:
                symbol.imports.append(declaration)
            elif isinstance(declared, Function) and not declared.blocks:
                raise LinkError(f"{unit.name} exports the function {linkage.text!r}, which has no body")
            elif linkage_type == enums.LinkageType.Export:
                symbol.exports.append(declaration)
            else:
                symbol.shared.append(declaration)
    return symbols


def drop_exports(module: Module) -> None:
    """Leave only unresolved imports, and without those, no trace of linkage."""
    has_imports = False
    for declared in _linkable(module):
        if calls.is_exported(declared):
            declared.undecorate(enums.Decoration.LinkageAttributes)
        elif declared.has(enums.Decoration.LinkageAttributes):
            has_imports = True
    module.extensions = [each for each in module.extensions if each != "SPV_KHR_linkonce_odr"]
    if not has_imports:
        module.capabilities = [each for each in module.capabilities if each != enums.Capability.Linkage]


def _linkable(module: Module) -> list[Instruction]:
    return [*module.variables(), *module.functions]
