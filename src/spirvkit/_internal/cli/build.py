"""Make all the pipelines that a TOML manifest lists, on all cores. Paths in it are relative to its folder."""

from __future__ import annotations

from pathlib import Path

from spirvkit._internal.base.errors import Error, named
from spirvkit._internal.cli import hosting, values
from spirvkit._internal.cli.files import claim_side_files
from spirvkit._internal.cli.outcomes import Outcomes
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.driver.manifest import read_manifest, run_pipelines

EXAMPLES = """
spirvkit build pipelines.toml --report report.json --only-if-changed
spirvkit build pipelines.toml --host web/shaders.mjs
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("manifest", metavar="MANIFEST.toml")
    add("-j", dest="jobs", type=values.positive, metavar="N", help="processes to use (default: all cores)")
    add("--report", metavar="FILE", help="write sizes, times, layouts and warnings as JSON")
    hosting.declare(parser)
    add("--only-if-changed", action="store_true", help="leave a file alone if it has these bytes already")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def run(arguments: Arguments) -> int:
    pipelines, destinations = read_manifest(Path(arguments.manifest), arguments.host is not None)
    hosting.claim(destinations, arguments.host)
    claim_side_files(destinations, arguments.report)
    outcomes = Outcomes(True, arguments.only_if_changed, arguments.host)
    for each, outcome in zip(pipelines, run_pipelines(pipelines, arguments.jobs), strict=True):
        if isinstance(outcome, Error):
            outcomes.take(each.name, "", named(each.name, outcome))
        else:
            outputs = [str(path) for path in each.outputs] or [""] * len(outcome)
            outcomes.take_together(list(zip(map(str, each.inputs), outputs, outcome, strict=True)), each.name)
    outcomes.write_host()
    return outcomes.finish(arguments.report, arguments.quiet)
