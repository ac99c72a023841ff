"""Many pipelines in one call, from a TOML file. docs/pipelines.md describes the format."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple

from spirvkit._internal.base.conforming import conformed, suggestion
from spirvkit._internal.base.errors import Error, UsageError, about
from spirvkit._internal.config.options import Options, format_named_by
from spirvkit._internal.driver import batch
from spirvkit._internal.driver.destinations import Destinations
from spirvkit._internal.driver.runner import chosen_steps
from spirvkit._internal.driver.runs import Result
from spirvkit._internal.driver.variants import Variant, optimize_program, with_starts
from spirvkit._internal.formats.text.embedding import check_symbols

_PIPELINE_KEYS: Final = ("name", "stages", "outputs", "spec_constants", "freeze_spec_constants", "options")
_OF_LAYOUTS: Final = (
    *("target_env", "limits", "fit_limits", "move_bindings", "move_sets", "compact_bindings"),
    *("push_constant_binding", "draw_parameters_binding", "link_stages", "pack_varyings"),
)

Reader = Callable[[Path], bytes]


class Pipeline(NamedTuple):
    name: str
    inputs: list[Path]
    outputs: list[Path]
    options: list[Options]  # of each stage


def read_manifest(
    path: Path, has_host: bool = False, read: Reader = Path.read_bytes
) -> tuple[list[Pipeline], Destinations]:
    with about(str(path)):
        document = read_toml(path, read)
        known_table("", document, ("options", "pipeline"))
        shared = option_fields("options", document.get("options", {}))
        if has_host:
            shared |= {"emit": "wgsl", "for_host": True}
        tables = document.get("pipeline")
        if not tables or not isinstance(tables, list):
            raise UsageError("there is no pipeline; start each with [[pipeline]]")
        pipelines = [
            _pipeline(f"pipeline[{at}]", each, shared, path.parent) for at, each in enumerate(tables)
        ]
        _check_layouts(pipelines)
        return pipelines, _destinations(path, pipelines)


def read_toml(path: Path, read: Reader = Path.read_bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(read(path).decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise UsageError(f"not TOML in UTF-8: {error}") from None


def _pipeline(key: str, table: object, shared: dict[str, Any], folder: Path) -> Pipeline:
    table = known_table(key, table, _PIPELINE_KEYS)
    inputs, outputs = [
        [folder / name for name in conformed(f"{key}.{each}", table.get(each, []), Sequence[str])]
        for each in ("stages", "outputs")
    ]
    if not inputs or (len(inputs) != len(outputs) and (outputs or "for_host" not in shared)):
        raise UsageError(
            f"{key}: `stages` has {len(inputs)} and `outputs` has {len(outputs)}; give one for each stage"
        )
    fields = shared | option_fields(f"{key}.options", table.get("options", {}))
    if "freeze_spec_constants" in table:
        fields |= option_fields(key, {"freeze_spec_constants": table["freeze_spec_constants"]})
    own = option_fields(key, {"spec_constants": table.get("spec_constants", {})})["spec_constants"]
    fields["spec_constants"] = fields.get("spec_constants", {}) | own
    formats = [format_named_by(each.name) or fields.get("emit", "spirv") for each in outputs]
    formats = formats or ["wgsl"] * len(inputs)
    with about(key):
        if "emit" in fields and set(formats) != {fields["emit"]}:
            raise UsageError(f"emit = {fields['emit']!r} does not go with the suffixes of the outputs")
        if "wgsl" in formats and len(set(formats)) > 1 and "target_env" not in fields:
            raise UsageError('some outputs are WGSL and some are not; set target_env = "webgpu"')
        fields_by_stage: list[dict[str, Any]] = [
            {"for_host": each == "wgsl"} | fields | {"emit": each} for each in formats
        ]
        options = [Options(**each) for each in fields_by_stage]
        chosen_steps(options[0])  # for its errors
    for at, output in enumerate(outputs):
        if options[at].emit == "c" and "symbol" not in fields:
            options[at] = options[at].replace(symbol=output.stem)
    return Pipeline(conformed(f"{key}.name", table.get("name", key), str), inputs, outputs, options)


def option_fields(key: str, table: object) -> dict[str, Any]:
    """The arguments of `Options`."""
    fields = {}
    for name, value in known_table(key, table, Options._fields).items():
        field = Options._fields[name]
        with about(f"{key}.{name}"):
            value = field.from_toml(value)
        fields[name] = conformed(f"{key}.{name}", value, field.hint)
    return fields


def known_table(key: str, value: object, known: Collection[str]) -> dict[str, Any]:
    table: dict[str, Any] = conformed(key, value, Mapping[str, Any])
    for name in table:
        if name not in known:
            raise UsageError(f"{key}.{name}: there is no such key{suggestion(name, known)}".lstrip("."))
    return table


def _check_layouts(pipelines: list[Pipeline]) -> None:
    firsts: dict[str | None, Pipeline] = {}
    for each in [each for each in pipelines if each.options[0].layout is not None]:
        first = firsts.setdefault(each.options[0].layout, each)
        for name in _OF_LAYOUTS:
            if getattr(each.options[0], name) != getattr(first.options[0], name):
                raise UsageError(
                    f"{first.name} and {each.name} have one layout, so they need the same {name}"
                )


def _destinations(manifest: Path, pipelines: list[Pipeline]) -> Destinations:
    destinations = Destinations([str(manifest), *[str(path) for each in pipelines for path in each.inputs]])
    names: set[str] = set()
    headers: dict[Path, dict[str, str]] = {}  # by folder
    for at, each in enumerate(pipelines):
        if each.name in names:
            raise UsageError(f"pipeline[{at}].name: {each.name!r} is taken; choose another")
        names.add(each.name)
        for output, options in zip(each.outputs, each.options, strict=False):
            with about(f"pipeline[{at}].outputs"):
                destinations.claim(str(output), f"an output of {each.name}")
            if options.emit == "c" and options.symbol == output.stem:
                headers.setdefault(output.parent, {})[str(output)] = options.symbol
    for symbols in headers.values():
        check_symbols(symbols)
    return destinations


def run_pipelines(
    pipelines: list[Pipeline], jobs: int | None, read: Reader = Path.read_bytes
) -> list[list[Result] | Error]:
    """Those with one layout are made together, and those with the same bytes and options once."""
    contents: dict[Path, bytes] = {}
    programs = {each.name: _stages(each, contents, read) for each in pipelines}
    keys = [_key(each.name, programs[each.name]) for each in pipelines]
    groups: dict[object, dict[object, list[Variant] | Error]] = {}
    for each, key in zip(pipelines, keys, strict=True):
        groups.setdefault(each.options[0].layout or key, {}).setdefault(key, programs[each.name])
    made: dict[object, list[Result] | Error] = {}
    units: list[dict[object, list[Variant]]] = []
    for group in groups.values():
        if errors := [each for each in group.values() if isinstance(each, Error)]:
            made |= dict.fromkeys(group, errors[0])
        else:
            units.append({key: each for key, each in group.items() if isinstance(each, list)})

    def take(index: int, outcome: list[Result] | Error) -> None:
        first = 0
        for key, stages in units[index].items():
            made[key] = outcome if isinstance(outcome, Error) else outcome[first : first + len(stages)]
            first += len(stages)

    joined = [[stage for stages in each.values() for stage in stages] for each in units]
    started = iter(with_starts([stage for each in joined for stage in each], jobs=jobs))
    batch.run_each(optimize_program, [[next(started) for _ in each] for each in joined], take, jobs=jobs)
    return [made[each] for each in keys]


def _stages(pipeline: Pipeline, contents: dict[Path, bytes], read: Reader) -> list[Variant] | Error:
    """`contents` has the files that are read already."""
    for path in pipeline.inputs:
        try:
            contents[path] = contents.get(path) or read(path)
        except OSError as error:
            return Error(f"{path}: cannot read: {error.strerror}")
    stages = zip(pipeline.inputs, pipeline.options, strict=True)
    return [Variant(contents[path], options, str(path), pipeline.name) for path, options in stages]


def _key(name: str, stages: list[Variant] | Error) -> object:
    return (name,) if isinstance(stages, Error) else tuple([(each.source, each.options) for each in stages])
