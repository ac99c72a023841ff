"""What `import spirvkit` offers. These signatures are a promise, so they are kept apart from the work."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from spirvkit._internal.base.arguments import checks_arguments
from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import (
    Error,
    InternalError,
    InvalidModuleError,
    LinkError,
    UnsupportedError,
    UsageError,
    VerifyError,
    about,
)
from spirvkit._internal.base.files import cannot_write, write_together
from spirvkit._internal.config.options import Options, format_named_by
from spirvkit._internal.config.spec_info import spelled_constants
from spirvkit._internal.driver import batch, linking, runs
from spirvkit._internal.driver.linking import EntryResult
from spirvkit._internal.driver.runs import Result
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.words import is_binary
from spirvkit._internal.formats.host import bundle
from spirvkit._internal.formats.host.bundle import HostModule
from spirvkit._internal.formats.text import disassembler
from spirvkit._internal.formats.text.loading import BytesLike, Source, binary_of, checked, to_binary
from spirvkit._internal.reflection import describe
from spirvkit._internal.reflection.records import Reflection
from spirvkit._internal.report import aborts, bindings
from spirvkit._internal.report.file import parse_report_file
from spirvkit._internal.report.report import Report
from spirvkit._internal.tools.explain.comparing import differences
from spirvkit._internal.tools.explain.statistics import Statistics, statistics
from spirvkit._internal.verify import verifier
from spirvkit._internal.verify.result import Difference, Verification
from spirvkit._internal.verify.verifier import Verifier

__all__ = [
    "Diagnostic",
    "Difference",
    "EntryResult",
    "Error",
    "HostModule",
    "InternalError",
    "InvalidModuleError",
    "LinkError",
    "Options",
    "Reflection",
    "Report",
    "Result",
    "Statistics",
    "UnsupportedError",
    "UsageError",
    "Verification",
    "Verifier",
    "VerifyError",
    "assemble",
    "build_manifest",
    "diff",
    "disassemble",
    "host_module",
    "layout_entries",
    "link",
    "link_split",
    "load",
    "optimize",
    "optimize_many",
    "optimize_pipeline",
    "read_reports",
    "reflect",
    "save",
    "spec_constants_from",
    "stats",
    "trace",
    "verify",
    "verify_picture",
]

verify = checks_arguments(verifier.verify)
verify_picture = checks_arguments(verifier.verify_picture)
for _name in ("__init__", "verify", "verify_picture"):
    setattr(Verifier, _name, checks_arguments(getattr(Verifier, _name)))


@checks_arguments
def load(path: str | os.PathLike[str]) -> bytes:
    """The binary of a `.spv` or `.spvasm` file."""
    with about(os.fspath(path)):
        return to_binary(Path(path).read_bytes())


@checks_arguments
def save(path: str | os.PathLike[str], data: BytesLike, *, only_if_changed: bool = False) -> None:
    """Write the `data` of a result. The file is replaced as a whole, or left as it was.

    With `only_if_changed`, a file that has these bytes already keeps its modification time.
    """
    emit = format_named_by(os.fspath(path)) or "spirv"
    if not isinstance(data, BytesLike) or is_binary(bytes(data)) != (emit == "spirv"):
        if emit != "spirv":
            suffix = Path(path).suffix
            raise UsageError(f'a {suffix} file takes the `data` of a result that was made with emit="{emit}"')
        raise UsageError("save takes a SPIR-V binary, such as the `data` of a result")
    write_together({os.fspath(path): bytes(data)}, False, only_if_changed)


def assemble(text: str) -> bytes:
    """The binary of assembly in the syntax of spirv-as."""
    return to_binary(checked(text))


@checks_arguments
def disassemble(source: Source, *, raw_ids: bool = False) -> str:
    """Assembly in the syntax of spirv-dis, with friendly names unless `raw_ids`."""
    with binary_of(checked(source)) as data:
        return disassembler.disassemble(data, raw_ids=raw_ids)


@checks_arguments
def optimize(source: Source, options: Options | None = None) -> Result:
    """Optimize one module and, if the options name a target, make it legal there."""
    return runs.optimize(checked(source), options or Options())


@checks_arguments
def optimize_many(
    sources: Iterable[Source],
    options: Options | Iterable[Options] | None = None,
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
) -> list[Result | Error]:
    """Optimize each module. One that fails has its error in its place, and does not stop the others.

    `options` is for all, or a list with one for each source. With a list, the variants of a module share
    the work that does not depend on their specialization constants.

    Without an `executor`, `jobs` processes do the work, by default one for each core. With one, `jobs`
    says how many workers it has, so that the work is cut finely enough; it is not shut down.
    """
    work: Callable[[Any], Result]
    items: Sequence[object]
    modules = _all_checked(sources)
    if options is None or isinstance(options, Options):
        work, items = partial(runs.optimize, options=options or Options()), modules
    else:
        from spirvkit._internal.driver import variants

        own = list(options)
        if len(own) != len(modules):
            raise UsageError(f"there are {len(own)} sets of options for {len(modules)} modules")
        work = variants.optimize
        items = variants.with_starts(list(map(variants.Variant, modules, own)), executor, jobs)
    outcomes: list[Result | Error] = []
    batch.run_each(work, items, lambda _, outcome: outcomes.append(outcome), executor=executor, jobs=jobs)
    return outcomes


@checks_arguments
def spec_constants_from(data: BytesLike, entries: Iterable[tuple[int, int, int]]) -> dict[int, str]:
    """`spec_constants` from a `VkSpecializationInfo`. An entry is an id, an offset and a size."""
    return spelled_constants(bytes(_view("data", data)), entries)


@checks_arguments
def optimize_pipeline(stages: Iterable[Source], options: Options) -> list[Result]:
    """Optimize the stages of one pipeline, with one layout that all agree on.

    With `link_stages` in the options, also remove and propagate what passes between them.
    """
    with CollectorPaused():
        sources = enumerate(_all_checked(stages), 1)
        jobs = [runs.job_for(each, options, f"input {number}") for number, each in sources]
        return runs.results_of(runs.run(jobs, is_pipeline=True))


@checks_arguments
def build_manifest(
    path: str | os.PathLike[str], *, jobs: int | None = None, only_if_changed: bool = False
) -> dict[str, list[Result] | Error]:
    """Make and write the pipelines of a TOML manifest. One that fails has its error under its name."""
    from spirvkit._internal.driver.manifest import read_manifest, run_pipelines

    pipelines, _ = read_manifest(Path(path))
    outcomes = {}
    for each, outcome in zip(pipelines, run_pipelines(pipelines, jobs), strict=True):
        if not isinstance(outcome, Error):
            files = {str(output): result.data for output, result in zip(each.outputs, outcome, strict=True)}
            try:
                write_together(files, True, only_if_changed)
            except OSError as error:
                outcome = cannot_write(error)
        outcomes[each.name] = outcome
    return outcomes


def diff(before: Source, after: Source) -> str:
    """What changed between two modules, whatever their ids; "" if nothing did."""
    with binary_of(checked(before)) as old, binary_of(checked(after)) as new:
        return "".join([line + "\n" for line in differences(old, new)])


def stats(source: Source) -> Statistics:
    """Where the bytes and instructions of a module go."""
    with binary_of(checked(source)) as data:
        return statistics(data)


@checks_arguments
def host_module(pipelines: Mapping[str, Sequence[Result]]) -> HostModule:
    """What `--host` writes, for the results of each pipeline by its name. They need `for_host=True`."""
    return bundle.host_module(list(pipelines.items()))


@checks_arguments
def layout_entries(reports: Iterable[Report]) -> list[list[dict[str, Any]]]:
    """For each group from 0 up, the `entries` that wgpu-py's `create_bind_group_layout` takes."""
    return bindings.layout_entries([report.bindings for report in reports])


@checks_arguments
def link(
    sources: Iterable[Source],
    options: Options | None = None,
    *,
    names: Sequence[str] | None = None,
    entries: Sequence[str] = (),
    create_library: bool = False,
    allow_partial_linkage: bool = False,
) -> Result:
    """Link modules into one; without `options`, nothing is optimized.

    `names` stand for the sources in messages. With `entries`, only those entry points stay.
    """
    return linking.link(
        _all_checked(sources),
        options or Options(level="O0"),
        names=names,
        entries=entries,
        create_library=create_library,
        allow_partial_linkage=allow_partial_linkage,
    )


@checks_arguments
def link_split(
    sources: Iterable[Source],
    options: Options | None = None,
    *,
    names: Sequence[str] | None = None,
    entries: Sequence[str] = (),
) -> list[EntryResult]:
    """`link`, once for each entry point."""
    return linking.link_split(
        _all_checked(sources), options or Options(level="O0"), names=names, entries=entries
    )


def reflect(source: Source) -> Reflection:
    """The entry points of a module, and all that the host binds or feeds to them."""
    with binary_of(checked(source)) as data:
        return describe.reflect(read(data))


@checks_arguments
def read_reports(path: str | os.PathLike[str]) -> dict[str, Report]:
    """The reports in a file that `--report` wrote, by the path of each output."""
    with about(os.fspath(path)):
        entries = parse_report_file(Path(path).read_bytes())
    return {entry.output or "": entry.report for entry in entries if entry.report is not None}


@checks_arguments
def trace(report: Report, buffer: BytesLike) -> str | None:
    """The message and backtrace of the first abort that a buffer records, or None if there was none."""
    return aborts.trace(report, _view("buffer", buffer))


def _view(name: str, data: BytesLike) -> memoryview:
    try:
        return memoryview(data)
    except TypeError:
        raise UsageError(f"{name}: expected bytes, not {data!r:.60}") from None


def _all_checked(sources: Iterable[object]) -> list[bytes | str]:
    return [checked(each) for each in sources]
