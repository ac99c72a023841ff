"""Print the message and backtrace that a shader left in its abort buffer.

The shader must have been made with `--abort-strategy buffer --report REPORT`.
"""

import os

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.cli import console
from spirvkit._internal.cli.files import opened, print_lines
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.report.aborts import trace
from spirvkit._internal.report.file import ReportEntry, parse_report_file
from spirvkit._internal.report.report import Report

EXAMPLES = """
spirvkit trace report.json buffer.bin
spirvkit trace report.json buffer.bin --module blur.spv
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("report", metavar="REPORT", help="the file that --report wrote")
    add("buffer", metavar="BUFFER", help="the bytes of the abort buffer after a run; - for standard input")
    add("--module", metavar="FILE", help="the output that ran, if the report has several with aborts")


def run(arguments: Arguments) -> int:
    with opened(arguments.report) as source:
        report = _choose(parse_report_file(source), arguments.module)
    with opened(arguments.buffer) as buffer:
        message = trace(report, buffer)
    if message is None:
        console.note("no invocation aborted")
    else:
        print_lines(message.strip("\n").split("\n"))
    return 0


def _choose(entries: list[ReportEntry], wanted: str | None) -> Report:
    reports = {
        entry.output or "": entry.report
        for entry in entries
        if entry.report is not None and entry.report.aborts
    }
    if not reports:
        raise UsageError("the report lists no aborts; make it with --abort-strategy buffer")
    matches = [report for path, report in reports.items() if wanted in (None, path, os.path.basename(path))]
    if len(matches) != 1:
        raise UsageError(f"say with --module which of these ran: {', '.join(reports)}")
    return matches[0]
