"""Many pipelines in one call, from a TOML file. docs/pipelines.md describes the format."""

from __future__ import annotations

import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple

from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.conforming import conformed, suggestion
from spirvkit._internal.base.errors import Error, UsageError, about
from spirvkit._internal.config.options import OUTPUT_SUFFIXES, Options
from spirvkit._internal.driver import batch, runs
from spirvkit._internal.driver.destinations import Destinations
from spirvkit._internal.driver.runner import chosen_steps
from spirvkit._internal.driver.runs import Result
from spirvkit._internal.formats.text.embedding import check_symbols

_PIPELINE_KEYS: Final = ("name", "stages", "outputs", "spec_constants", "options")


class Pipeline(NamedTuple):
    name: str
    inputs: list[Path]
    outputs: list[Path]
    options: list[Options]  # of each stage


def read_manifest(path: Path) -> tuple[list[Pipeline], Destinations]:
    with about(str(path)):
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
        except OSError as error:
            raise UsageError(f"cannot read: {error.strerror}") from None
        except (tomllib.TOMLDecodeError, UnicodeError) as error:
            raise UsageError(f"not TOML in UTF-8: {error}") from None
        _table("", document, ("options", "pipeline"))
        shared = _fields("options", document.get("options", {}))
        tables = document.get("pipeline")
        if not tables or not isinstance(tables, list):
            raise UsageError("there is no pipeline; start each with [[pipeline]]")
        pipelines = [
            _pipeline(f"pipeline[{at}]", each, shared, path.parent) for at, each in enumerate(tables)
        ]
        return pipelines, _destinations(path, pipelines)


def _pipeline(key: str, table: object, shared: dict[str, Any], folder: Path) -> Pipeline:
    table = _table(key, table, _PIPELINE_KEYS)
    inputs, outputs = [
        [folder / name for name in conformed(f"{key}.{each}", table.get(each, []), Sequence[str])]
        for each in ("stages", "outputs")
    ]
    if not inputs or len(inputs) != len(outputs):
        raise UsageError(
            f"{key}: there are {len(inputs)} stages and {len(outputs)} outputs; give one for each"
        )
    fields = shared | _fields(f"{key}.options", table.get("options", {}))
    own = _fields(key, {"spec_constants": table.get("spec_constants", {})})["spec_constants"]
    fields["spec_constants"] = fields.get("spec_constants", {}) | own
    by_suffix = {suffix: name for name, suffix in OUTPUT_SUFFIXES.items()}
    formats = [by_suffix.get(each.suffix.lower(), fields.get("emit", "spirv")) for each in outputs]
    with about(key):
        if "emit" in fields and set(formats) != {fields["emit"]}:
            raise UsageError(f"emit = {fields['emit']!r} does not go with the suffixes of the outputs")
        if "wgsl" in formats and len(set(formats)) > 1 and "target_env" not in fields:
            raise UsageError('some outputs are WGSL and some are not; set target_env = "webgpu"')
        fields_by_stage: list[dict[str, Any]] = [fields | {"emit": each} for each in formats]
        options = [Options(**each) for each in fields_by_stage]
        chosen_steps(options[0])  # for its errors
    options = [
        each.replace(symbol=output.stem) if each.emit == "c" and "symbol" not in fields else each
        for each, output in zip(options, outputs, strict=True)
    ]
    return Pipeline(conformed(f"{key}.name", table.get("name", key), str), inputs, outputs, options)


def _fields(key: str, table: object) -> dict[str, Any]:
    """The arguments of `Options`."""
    fields = {}
    for name, value in _table(key, table, Options._fields).items():
        field = Options._fields[name]
        with about(f"{key}.{name}"):
            value = field.from_toml(value)
        fields[name] = conformed(f"{key}.{name}", value, field.hint)
    return fields


def _table(key: str, value: object, known: Collection[str]) -> dict[str, Any]:
    table: dict[str, Any] = conformed(key, value, Mapping[str, Any])
    for name in table:
        if name not in known:
            raise UsageError(f"{key}.{name}: there is no such key{suggestion(name, known)}".lstrip("."))
    return table


def _destinations(manifest: Path, pipelines: list[Pipeline]) -> Destinations:
    destinations = Destinations([str(manifest), *[str(path) for each in pipelines for path in each.inputs]])
    names: set[str] = set()
    headers: dict[Path, dict[str, str]] = {}  # by folder
    for at, each in enumerate(pipelines):
        if each.name in names:
            raise UsageError(f"pipeline[{at}].name: {each.name!r} is taken; choose another")
        names.add(each.name)
        for output, options in zip(each.outputs, each.options, strict=True):
            with about(f"pipeline[{at}].outputs"):
                destinations.claim(str(output), f"an output of {each.name}")
            if options.emit == "c" and options.symbol == output.stem:
                headers.setdefault(output.parent, {})[str(output)] = options.symbol
    for symbols in headers.values():
        check_symbols(symbols)
    return destinations


def run_pipelines(pipelines: list[Pipeline], jobs: int | None) -> list[list[Result] | Error]:
    """Those with the same bytes and options are made once."""
    keys = [_key(each) for each in pipelines]
    distinct = dict(zip(keys[::-1], pipelines[::-1], strict=True))
    outcomes: list[list[Result] | Error] = []
    batch.run_each(_run, list(distinct.values()), lambda _, outcome: outcomes.append(outcome), jobs=jobs)
    by_key = dict(zip(distinct, outcomes, strict=True))
    return [by_key[each] for each in keys]


def _key(each: Pipeline) -> object:
    try:
        return tuple([path.read_bytes() for path in each.inputs]), tuple(each.options)
    except OSError:
        return each.name


def _run(each: Pipeline) -> list[Result]:
    with CollectorPaused():
        jobs = [_job(*stage) for stage in zip(each.inputs, each.options, strict=True)]
        return runs.results_of(runs.run(jobs, is_pipeline=True))


def _job(path: Path, options: Options) -> runs.Job:
    try:
        return runs.job_for(path.read_bytes(), options, str(path))
    except OSError as error:
        raise Error(f"{path}: cannot read: {error.strerror}") from None
