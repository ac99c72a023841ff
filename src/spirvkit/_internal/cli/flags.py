"""The flags that `opt`, `link` and `reduce` share, made from the fields of `Options`."""

import os
from collections.abc import Mapping, Sequence
from functools import partial

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Any
from spirvkit._internal.cli import values
from spirvkit._internal.cli.files import STANDARD_STREAM
from spirvkit._internal.cli.own_passes import pass_from
from spirvkit._internal.cli.parser import NEGATABLE, SUPPRESS, Arguments, Group, Parser
from spirvkit._internal.config.fields import Field
from spirvkit._internal.config.options import (
    ABORTS,
    CHECKING,
    OPTIMIZATION,
    OUTPUT_SUFFIXES,
    PIPELINES,
    TARGET,
    WEBGPU,
    Options,
    format_named_by,
)
from spirvkit._internal.config.target import TARGETS
from spirvkit._internal.driver.runner import chosen_steps

_LEVELS = {"O": "optimize for speed", "Os": "optimize for size", "O0": "do not optimize"}
# These also take what spirv-opt takes.
_READERS = {"spec_constants": values.spec_constants, "target_env": values.environment}


def declare(parser: Parser, default_level: str) -> None:
    declare_transformation(parser, default_level)
    group = parser.add_argument_group(PIPELINES)
    group.add_argument(
        "--pipeline",
        action="store_true",
        help="the inputs are the stages of one pipeline, and get one layout",
    )
    _declare_fields(group)
    group = parser.add_argument_group(CHECKING)
    _declare_fields(group)
    add = group.add_argument
    add("--report", metavar="FILE", help="write sizes, times, bindings and warnings as JSON")
    add("--explain", metavar="FILE.html", help="write a page that shows what each pass did")
    add("--only-if-changed", action="store_true", help="leave a file alone if it has these bytes already")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def declare_transformation(parser: Parser, default_level: str) -> None:
    """Only the flags that decide what one module becomes."""
    groups = [parser.add_argument_group(title) for title in (OPTIMIZATION, TARGET, WEBGPU, ABORTS)]
    for level, meaning in _LEVELS.items():
        meaning += " (the default)" if level == default_level else ""
        groups[0].add_argument(f"-{level}", dest="level", action="store_const", const=level, help=meaning)
    parser.set_defaults(level=default_level)
    for group in groups:
        _declare_fields(group)
    values.declare_frozen_ids(groups[0], "make only these specialization constants plain")


def _declare_fields(group: Group) -> None:
    for field in Options._fields.values():
        if field.group != group.title or not field.flag:
            continue
        add = partial(group.add_argument, field.flag, dest=field.name, default=SUPPRESS, help=field.meaning)
        if field.shape is bool:
            add(action="store_true" if field.default is False else NEGATABLE)
        else:
            read = _READERS.get(field.name) or partial(values.of_field, field)
            add(
                action="extend" if field.shape in (Mapping, Sequence) else "store",
                type=read,
                metavar=field.form,
            )


def options_from(arguments: Arguments, output: str | None) -> Options:
    """`output` is the file that takes the result, whose suffix may choose the format."""
    given = {name: value for name, value in vars(arguments).items() if name in Options._fields}
    for field in [Options._fields[name] for name in given]:
        if field.shape is Mapping:
            given[field.name] = _mapping(field, given[field.name])
            if field.otherwise is not None:
                given[field.otherwise] = given[field.name].pop(None, None)
    given.setdefault("freeze_spec_constants", arguments.freeze_spec_id)
    if "passes" in given:
        given["passes"] = [pass_from(each) for each in given["passes"]]
    if given.get("target_env") not in TARGETS:
        given["target_env"] = None
    has_host = getattr(arguments, "host", None) is not None
    given["emit"] = _output_format(given.get("emit", "wgsl" if has_host else None), output)
    if has_host and given["emit"] != "wgsl":
        raise UsageError(f"--host is for WGSL, and does not go with --emit {given['emit']}")
    given["for_host"] = has_host or (
        given["emit"] == "wgsl" and getattr(arguments, "report", None) is not None
    )
    options = Options(**given)
    chosen_steps(options)  # so that a batch reports a wrong name once
    return options


def is_pipeline(arguments: Arguments, options: Options) -> bool:
    """Whether the modules must be seen together."""
    return arguments.pipeline or options.link_stages or options.compact_bindings


def for_output(options: Options, path: str) -> Options:
    """A C array is named after its header."""
    return (
        options.replace(symbol=os.path.splitext(path)[0])
        if options.emit == "c" and path != STANDARD_STREAM
        else options
    )


def _mapping(field: Field, pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    """A later setting replaces an earlier one, but nothing can move to two places."""
    found = dict(pairs)
    if field.group == PIPELINES:
        for old, new in pairs:
            if found[old] != new:
                raise UsageError(f"{field.flag} sends {old!r} to both {new!r} and {found[old]!r}")
    return found


def _output_format(emit: str | None, output: str | None) -> str:
    """What `--emit` says, or else the name of the output."""
    named = format_named_by(output or "")
    if emit in OUTPUT_SUFFIXES and named not in (None, emit):
        raise UsageError(f"--emit {emit} does not go with an output named {output}")
    return (named or "spirv") if emit is None else emit
