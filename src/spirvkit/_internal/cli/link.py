"""Link modules into one: merge them, remove duplicates, and resolve imports.

It takes every option of `opt`, but optimizes only when asked.
"""

import os
from typing import Any

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.cli import flags, values
from spirvkit._internal.cli.console import counted
from spirvkit._internal.cli.explaining import explained
from spirvkit._internal.cli.files import (
    STANDARD_STREAM,
    claim_side_files,
    display_name,
    read_input,
    some_modules_in,
)
from spirvkit._internal.cli.outcomes import Outcomes
from spirvkit._internal.cli.parser import SUPPRESS, Arguments, Parser
from spirvkit._internal.config.options import OUTPUT_SUFFIXES
from spirvkit._internal.driver.destinations import Destinations
from spirvkit._internal.driver.linking import link, link_split
from spirvkit._internal.driver.runs import Result
from spirvkit._internal.link.entries import file_stems

EXAMPLES = """
spirvkit link main.spv library.spv -o shader.spv
spirvkit link parts --create-library -o library.spv
spirvkit link main.spv library.spv -O --abort-strategy buffer --report report.json -o shader.spv
spirvkit link kernels.spv --entry blur --entry sharpen --split-entry-points -o kernels
"""


def configure(parser: Parser) -> None:
    parser.usage = "%(prog)s IN... -o OUT [--create-library] [--allow-partial-linkage] [options]"
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="IN",
        help="a module, assembly, a folder of them, or - for standard input",
    )
    add("-o", dest="output", metavar="OUT", help="default: out.spv; - for standard output")
    add("--out-dir", metavar="DIR", help="the folder for --split-entry-points, if -o does not name it")
    add("--create-library", action="store_true", help="keep the exports")
    add("--allow-partial-linkage", action="store_true", help="keep imports that nothing exports")
    add("--entry", action="append", default=[], metavar="NAME", help="keep only these entry points")
    add("--split-entry-points", action="store_true", help="write NAME.spv for each entry point")
    # Linking always does what these two ask of spirv-link, and is one job.
    add("--use-highest-version", "--verify-ids", action="store_true", help=SUPPRESS)
    add("-j", type=values.positive, help=SUPPRESS)
    flags.declare(parser, default_level="O0")


def run(arguments: Arguments) -> int:
    options = flags.options_from(arguments, arguments.output)
    suffix = OUTPUT_SUFFIXES[options.emit]
    output = _destination(arguments, suffix)
    outcomes = Outcomes(arguments.split_entry_points, arguments.only_if_changed)
    paths = [path for each in arguments.inputs for path in _expanded(each)]
    destinations = Destinations(paths)
    claim_side_files(destinations, arguments.report, arguments.explain)
    sources = [read_input(path) for path in paths]
    names = [display_name(path) for path in paths]
    subject = " + ".join(names) if len(names) <= 3 else counted(len(names), "module")
    how: dict[str, Any] = {
        "names": names,
        "create_library": arguments.create_library,
        "allow_partial_linkage": arguments.allow_partial_linkage,
        "entries": arguments.entry,
        "together": flags.is_pipeline(arguments, options),
    }
    if arguments.split_entry_points:
        entries = link_split(sources, options, **how)
        stems = file_stems([(entry.name, entry.stage) for entry in entries])
        stages = []
        for stem, entry in zip(stems, entries, strict=True):
            path = os.path.join(output, stem + suffix)
            destinations.claim(path, f"the output for {entry.name}")
            stages.append((subject, path, Result(entry.data, entry.report)))
        outcomes.take_together(stages)
    else:
        destinations.claim(output, "the output")
        options = flags.for_output(options, os.path.basename(output))
        result = explained(
            arguments.explain, subject, lambda seen: link(sources, options, observer=seen, **how)
        )
        outcomes.take(subject, output, result)
    return outcomes.finish(arguments.report, arguments.quiet)


def _destination(arguments: Arguments, suffix: str) -> str:
    if not arguments.split_entry_points:
        if arguments.out_dir is not None:
            raise UsageError("--out-dir is for --split-entry-points; name the one output with -o")
        return arguments.output or "out" + suffix
    if arguments.explain is not None:
        raise UsageError("--explain takes one output; choose it with --entry, not --split-entry-points")
    folder: str | None = arguments.out_dir or arguments.output
    if not folder or folder == STANDARD_STREAM or (arguments.out_dir and arguments.output):
        raise UsageError("--split-entry-points needs one folder, given by -o or --out-dir")
    return folder


def _expanded(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    return [os.path.join(path, name) for name in some_modules_in(path)]
