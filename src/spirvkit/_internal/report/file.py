"""The file that `--report` writes: the reports of all modules of one command."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from spirvkit._internal.base.diagnostics import Diagnostic, from_json
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.report.report import REPORT_VERSION, Report


class ReportEntry(NamedTuple):
    """One module of a report file. It has a report or, if it was refused, an error."""

    source: str
    output: str | None
    report: Report | None
    error: str | None
    diagnostics: tuple[Diagnostic, ...] = ()  # of the error
    pipeline: str | None = None


def format_report_file(entries: list[ReportEntry]) -> bytes:
    modules = [
        {
            "input": entry.source,
            "output": entry.output,
            "pipeline": entry.pipeline,
            "error": entry.error,
            "diagnostics": [each._asdict() for each in entry.diagnostics],
            "report": None if entry.report is None else entry.report.to_dict(),
        }
        for entry in entries
    ]
    return json.dumps({"version": REPORT_VERSION, "modules": modules}, indent=1).encode() + b"\n"


def parse_report_file(data: bytes) -> list[ReportEntry]:
    """The entries of a report file. A lone `Report.to_dict` counts as a file of one, without names."""
    try:
        document: Any = json.loads(data)
        if "modules" not in document or document["version"] != REPORT_VERSION:
            return [ReportEntry("", None, Report.from_dict(document), None)]
        return [
            ReportEntry(
                module["input"],
                module["output"],
                None if module["report"] is None else Report.from_dict(module["report"]),
                module["error"],
                tuple(map(from_json, module.get("diagnostics", ()))),
                module.get("pipeline"),
            )
            for module in document["modules"]
        ]
    except json.JSONDecodeError as error:
        raise UsageError(f"this is not a report that `--report` wrote: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UsageError("this is not a report that `--report` wrote") from None
