"""From several modules' bytes to the linked result's: read, merge, then follow the plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.errors import Error, LinkError, UsageError, our_fault
from spirvkit._internal.config.options import Options
from spirvkit._internal.config.target import target_of
from spirvkit._internal.context import Context
from spirvkit._internal.driver.inputs import Input, blame
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.runs import Job, Result, results_of, run
from spirvkit._internal.ir.module import Module
from spirvkit._internal.link.entries import EntryKey, entry_keys, file_stems, keep_entry_points
from spirvkit._internal.link.merging import merge
from spirvkit._internal.link.symbols import drop_exports, resolve_symbols
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.reflection.describe import stage_name
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import enums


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
    observer: Observer | None = None,
    together: bool = False,
) -> Result:
    """Link binaries or assembly into one module. `names` stand for the sources in messages.

    With `entries`, only the entry points of those names stay, and only what they need.
    """
    inputs = _inputs(sources, names, options)
    with CollectorPaused():
        units = _units(inputs)
        chosen = set(entry_keys(units, entries)) if entries else None
        context = Context(options, Report())
        with _blaming(inputs):
            module = _linked(units, chosen, context, create_library, allow_partial_linkage)
        return results_of(run([Job(module, context, inputs, True, observer)], together))[0]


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
    """`link` for each entry point, of the parts that it draws on; `together` as one pipeline."""
    from spirvkit._internal.link.excerpts import Excerpts

    inputs = _inputs(sources, names, options)
    with CollectorPaused():
        units = _units(inputs)
        keys = entry_keys(units, entries)
        if not keys:
            raise LinkError("no input has an entry point, so there is nothing to split")
        with _blaming(inputs):
            resolve_symbols(units, allow_partial_linkage)  # for its errors, which may concern any input
            excerpts = Excerpts(_units(inputs), create_library, Context(options, Report()))
    results: list[Result] = []
    stems = dict(zip(keys, file_stems([(name, stage_name(model)) for name, model in keys]), strict=True))
    if options.emit == "c":
        from spirvkit._internal.formats.text.embedding import check_symbols

        check_symbols({f"{stem}.h": stem for stem in stems.values()})
    for group in [keys] if together else [[key] for key in keys]:
        with CollectorPaused():
            jobs: list[Job] = []
            for key in group:
                with _blaming(inputs):
                    cut = excerpts.for_entry(key)
                needed = [inputs[position] for position in cut]
                own = options.replace(symbol=stems[key]) if options.emit == "c" else options
                context = Context(own, Report(), key[0] if together else "")
                with _blaming(needed):
                    module = _linked([*cut.values()], {key}, context, create_library, allow_partial_linkage)
                jobs.append(Job(module, context, needed, is_linked=True))
            results += results_of(run(jobs, together))
    return [
        EntryResult(name, stage_name(model), *result)
        for (name, model), result in zip(keys, results, strict=True)
    ]


def _units(inputs: list[Input]) -> list[Unit]:
    """Linking uses up what it reads, so each link reads anew."""
    return [Unit(each.name, each.read()) for each in inputs]


def _inputs(sources: Sequence[bytes | str], names: Sequence[str] | None, options: Options) -> list[Input]:
    if not sources:
        raise UsageError("linking takes at least one module")
    if names is None:
        names = [f"input {number + 1}" for number in range(len(sources))]
    if len(names) != len(sources):
        raise UsageError(f"there are {len(names)} names for {len(sources)} modules")
    target = target_of(options)
    return [Input(source, target, name) for name, source in zip(names, sources, strict=True)]


@contextmanager
def _blaming(inputs: list[Input]) -> Iterator[None]:
    """After a fault, see whether an invalid input caused it."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as fault:
        raise blame(inputs, fault if isinstance(fault, Error) else our_fault("linking", fault)) from None


def _linked(
    units: list[Unit], chosen: set[EntryKey] | None, context: Context, is_library: bool, is_partial: bool
) -> Module:
    if chosen is not None:
        for unit in units:
            keep_entry_points(unit.module, chosen)
    module = merge(units, is_library, is_partial, context)
    if not is_library:
        drop_exports(module)
    elif not module.entry_points:
        module.require(enums.Capability.Linkage)
    if not module.entry_points and enums.Capability.Linkage not in module.capabilities:
        raise LinkError("no input has an entry point; to link a library, use --create-library")
    trimming = "" if chosen is None else "dead-globals trim-capabilities"
    run_passes(f"dedupe {trimming} complete-interfaces", module, context)
    return module
