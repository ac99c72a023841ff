"""From several modules' bytes to the linked result's: read, merge, then the pipeline of `opt`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvkit import pipeline
from spirvkit.analysis.reflection import stage_name
from spirvkit.binary.reader import read
from spirvkit.context import Context
from spirvkit.errors import Error, InternalError, LinkError, UsageError
from spirvkit.ir.module import EntryPoint, Module
from spirvkit.legalize.aborts.rust_gpu import refuse_early_dumps
from spirvkit.link.merging import merge
from spirvkit.link.symbols import drop_exports
from spirvkit.link.unit import Unit
from spirvkit.optimize.dce import remove_dead_globals
from spirvkit.optimize.dedupe import dedupe
from spirvkit.optimize.interfaces import complete_interfaces
from spirvkit.optimize.trim_capabilities import trim_capabilities
from spirvkit.options import Options
from spirvkit.report.report import Report
from spirvkit.spec import enums
from spirvkit.text.loading import in_source_terms, to_binary

_EntryKey = tuple[str, int]  # name, execution model


class EntryResult(NamedTuple):
    """A finished module that has one entry point."""

    name: str
    stage: str
    data: bytes
    report: Report


def link(
    sources: Sequence[bytes | str],
    options: Options,
    *,
    names: Sequence[str] | None = None,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    entries: Sequence[str] = (),
    observer: pipeline.Observer | None = None,
) -> pipeline.Result:
    """Link binaries or assembly into one module. `names` stand for the sources in messages.

    With `entries`, only the entry points of those names stay, and only what they need.
    """
    linker = _Linker(sources, names, options, create_library, allow_partial_linkage, observer)
    with pipeline.CollectorPaused():
        units = linker.read()
        return linker.run(units, set(_entry_keys(units, entries)) if entries else None)


def link_split(
    sources: Sequence[bytes | str],
    options: Options,
    *,
    names: Sequence[str] | None = None,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    entries: Sequence[str] = (),
    observer: pipeline.Observer | None = None,
) -> list[EntryResult]:
    """`link`, once for each entry point."""
    linker = _Linker(sources, names, options, create_library, allow_partial_linkage, observer)
    keys = _entry_keys(linker.read(), entries)
    if not keys:
        raise LinkError("no input has an entry point, so there is nothing to split")
    results: list[EntryResult] = []
    for name, model in keys:
        with pipeline.CollectorPaused():
            result = linker.run(linker.read(), {(name, model)})
        results.append(EntryResult(name, stage_name(model), result.data, result.report))
    return results


class _Linker:
    def __init__(
        self,
        sources: Sequence[bytes | str],
        names: Sequence[str] | None,
        options: Options,
        create_library: bool,
        allow_partial_linkage: bool,
        observer: pipeline.Observer | None,
    ) -> None:
        if isinstance(sources, (bytes, str)) or not sources:
            raise UsageError("linking takes a list of at least one module")
        if names is not None and len(names) != len(sources):
            raise UsageError(f"there are {len(names)} names for {len(sources)} modules")
        self.sources = sources
        self.names = [f"input {n + 1}" for n in range(len(sources))] if names is None else list(names)
        self.options = options
        self.create_library = create_library
        self.allow_partial_linkage = allow_partial_linkage
        self.observer = observer
        self.binaries: list[bytes] = []
        for name, source in zip(self.names, sources, strict=True):
            try:
                self.binaries.append(to_binary(source, options.target_env))
            except Error as error:
                raise type(error)(f"{name}: {error}") from None

    def read(self) -> list[Unit]:
        units: list[Unit] = []
        for name, source, binary in zip(self.names, self.sources, self.binaries, strict=True):
            try:
                units.append(Unit(name, read(binary)))
                refuse_early_dumps(units[-1].module)
            except Error as error:
                raise type(error)(f"{name}: {in_source_terms(str(error), source)}") from None
        return units

    def run(self, units: list[Unit], chosen: set[_EntryKey] | None) -> pipeline.Result:
        report = Report()
        report.input_bytes = sum([len(binary) for binary in self.binaries])
        try:
            return pipeline.run(self.linked(units, chosen, report), self.options, self.observer, report)
        except InternalError:
            self.blame_inputs()
            raise
        except Error:
            raise
        except Exception as error:
            self.blame_inputs()
            raise pipeline.our_fault("linking", error) from error

    def blame_inputs(self) -> None:
        for name, source, binary in zip(self.names, self.sources, self.binaries, strict=True):
            try:
                pipeline.blame_input(source, binary)
            except Error as error:
                raise type(error)(f"{name}: {error}") from None

    def linked(self, units: list[Unit], chosen: set[_EntryKey] | None, report: Report) -> Module:
        context = Context(self.options, report)
        if chosen is not None:
            for unit in units:
                _keep_entry_points(unit.module, chosen)
        module = merge(units, self.allow_partial_linkage, report)
        if not self.create_library:
            drop_exports(module)
        elif not module.entry_points:
            module.require(enums.Capability.Linkage)
        if not module.entry_points and enums.Capability.Linkage not in module.capabilities:
            raise LinkError("no input has an entry point; to link a library, use --create-library")
        dedupe(module, context)
        if chosen is not None:
            remove_dead_globals(module, context)
            trim_capabilities(module, context)
        complete_interfaces(module, context)
        return module


def _key(entry_point: EntryPoint) -> _EntryKey:
    return entry_point.name, entry_point.model


def _entry_keys(units: list[Unit], wanted: Sequence[str]) -> list[_EntryKey]:
    """Of the entry points with these names, or of all."""
    if isinstance(wanted, str):
        raise UsageError(f"entries takes a list, such as [{wanted!r}]")
    keys = list(dict.fromkeys([_key(each) for unit in units for each in unit.module.entry_points]))
    present = dict.fromkeys([name for name, _ in keys])
    for name in wanted:
        if name not in present:
            choices = ", ".join([repr(each) for each in present]) or "none"
            raise LinkError(f"no entry point is named {name!r}; the inputs have {choices}")
    return [key for key in keys if not wanted or key[0] in wanted]


def _keep_entry_points(module: Module, chosen: set[_EntryKey]) -> None:
    module.entry_points = [each for each in module.entry_points if _key(each) in chosen]
    functions = {each.function for each in module.entry_points}
    for function in module.functions:
        if function not in functions:
            function.execution_modes = ()
