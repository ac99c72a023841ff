"""From several modules' bytes to the linked result's: read, merge, then the pipeline of `opt`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spirvkit._internal import pipeline
from spirvkit._internal.binary.reader import read
from spirvkit._internal.collector import CollectorPaused
from spirvkit._internal.context import Context
from spirvkit._internal.edit.interfaces import complete_interfaces
from spirvkit._internal.errors import Error, InternalError, LinkError, UsageError, about
from spirvkit._internal.ir.module import Module
from spirvkit._internal.link.entries import (
    EntryKey,
    entry_keys,
    file_stems,
    keep_entry_points,
    needed_positions,
)
from spirvkit._internal.link.merging import merge
from spirvkit._internal.link.symbols import drop_exports, resolve_symbols
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.optimize.cleanup.dce import remove_dead_globals
from spirvkit._internal.optimize.cleanup.dedupe import dedupe
from spirvkit._internal.optimize.cleanup.trim_capabilities import trim_capabilities
from spirvkit._internal.options import Options
from spirvkit._internal.reflection.describe import stage_name
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import enums
from spirvkit._internal.text.loading import in_source_terms, to_binary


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
    together: bool = False,
) -> pipeline.Result:
    """Link binaries or assembly into one module. `names` stand for the sources in messages.

    With `entries`, only the entry points of those names stay, and only what they need.
    """
    inputs = _inputs(sources, names, options)
    linker = _Linker(options, create_library, allow_partial_linkage)
    with CollectorPaused():
        units = [each.read() for each in inputs]
        chosen = set(entry_keys(units, entries)) if entries else None
        with _blaming(inputs):
            run = linker.start(inputs, units, chosen, observer)
            return pipeline.finish_together([run])[0] if together else run.finish()


def link_split(
    sources: Sequence[bytes | str],
    options: Options,
    *,
    names: Sequence[str] | None = None,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    entries: Sequence[str] = (),
    together: bool = False,
) -> list[EntryResult]:
    """`link` for each entry point, of the inputs that it draws on; `together` as one pipeline."""
    inputs = _inputs(sources, names, options)
    with CollectorPaused():
        units = [each.read() for each in inputs]
        keys = entry_keys(units, entries)
        if not keys:
            raise LinkError("no input has an entry point, so there is nothing to split")
        positions = needed_positions(units, keys)
        with _blaming(inputs):
            resolve_symbols(units, allow_partial_linkage)  # for its errors, which may concern any input
    linker = _Linker(options, create_library, allow_partial_linkage)
    results: list[pipeline.Result] = []
    stems = dict(zip(keys, file_stems([(name, stage_name(model)) for name, model in keys]), strict=True))
    if options.emit == "c":
        from spirvkit._internal.text.embedding import check_symbols

        check_symbols({f"{stem}.h": stem for stem in stems.values()})
    for group in [keys] if together else [[key] for key in keys]:
        with CollectorPaused(), _blaming(inputs):
            runs = []
            for key in group:
                needed = inputs if create_library else [inputs[each] for each in positions[key]]
                runs.append(linker.start(needed, [each.read() for each in needed], {key}, None))
                runs[-1].context.name = key[0]
                if options.emit == "c":
                    runs[-1].context.options = options.replace(symbol=stems[key])
            results += pipeline.finish_together(runs) if together else [runs[0].finish()]
    return [
        EntryResult(name, stage_name(model), *result)
        for (name, model), result in zip(keys, results, strict=True)
    ]


class _Input:
    """Linking uses up what it reads, so each link reads anew."""

    def __init__(self, name: str, source: bytes | str, target_env: str | None) -> None:
        self.name = name
        self.source = source
        with about(name):
            self.binary = to_binary(source, target_env)

    def read(self) -> Unit:
        with about(self.name):
            try:
                module = read(self.binary)
            except Error as error:
                raise in_source_terms(error, self.source) from None
        return Unit(self.name, module)


def _inputs(sources: Sequence[bytes | str], names: Sequence[str] | None, options: Options) -> list[_Input]:
    if not sources:
        raise UsageError("linking takes at least one module")
    if names is None:
        names = [f"input {number + 1}" for number in range(len(sources))]
    if len(names) != len(sources):
        raise UsageError(f"there are {len(names)} names for {len(sources)} modules")
    return [_Input(name, source, options.target_env) for name, source in zip(names, sources, strict=True)]


@contextmanager
def _blaming(inputs: list[_Input]) -> Iterator[None]:
    """After a fault, see whether an invalid input caused it."""
    try:
        yield
    except Exception as error:
        if isinstance(error, (Error, MemoryError)) and not isinstance(error, InternalError):
            raise
        for each in inputs:
            with about(each.name):
                pipeline.blame_input(each.source, each.binary)
        if isinstance(error, InternalError):
            raise
        raise pipeline.our_fault("linking", error) from error


class _Linker:
    def __init__(self, options: Options, create_library: bool, allow_partial_linkage: bool) -> None:
        self.options = options
        self.create_library = create_library
        self.allow_partial_linkage = allow_partial_linkage

    def start(
        self,
        inputs: list[_Input],
        units: list[Unit],
        chosen: set[EntryKey] | None,
        observer: pipeline.Observer | None,
    ) -> pipeline.Run:
        report = Report()
        report.input_bytes = sum([len(each.binary) for each in inputs])
        context = Context(self.options, report)
        return pipeline.Run(self.linked(units, chosen, context), context, observer).begin()

    def linked(self, units: list[Unit], chosen: set[EntryKey] | None, context: Context) -> Module:
        if chosen is not None:
            for unit in units:
                keep_entry_points(unit.module, chosen)
        module = merge(units, self.create_library, self.allow_partial_linkage, context)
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
