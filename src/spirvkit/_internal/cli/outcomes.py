"""What `opt` and `link` do with each result: write it, warn about it, and count it."""

import time
from collections.abc import Sequence

from spirvkit._internal.base.errors import Error, UsageError
from spirvkit._internal.cli import console
from spirvkit._internal.cli.files import display_name, write_output, write_outputs
from spirvkit._internal.driver.runs import Result
from spirvkit._internal.report.report import Report


class Outcomes:
    def __init__(self, make_folders: bool, only_if_changed: bool, is_port: bool = False) -> None:
        self._only_if_changed = only_if_changed
        self._is_port = is_port
        self._make_folders = make_folders
        self._started = time.perf_counter()
        self._records: list[tuple[str, str, Report | Error]] = []

    def take(self, source: str, output: str, outcome: Result | Error) -> None:
        self.take_together([(source, output, outcome)])

    def take_together(self, stages: Sequence[tuple[str, str, Result | Error | None]]) -> None:
        """Write all or none. An error must name its file already; None is for a stage that was given up."""
        results = {output: each for _, output, each in stages if isinstance(each, Result)}
        failure = None
        if len(results) == len(stages):
            for source, output, _ in stages:
                _warn(source, results[output].report)
            try:
                files = {output: each.data for output, each in results.items()}
                write_outputs(files, self._make_folders, self._only_if_changed)
            except Error as error:
                failure = error
            else:
                self._records += [(source, output, results[output].report) for source, output, _ in stages]
                return
        for source, output, outcome in stages:
            if failure is not None and str(failure).startswith(f"{display_name(output, 'output')}: "):
                outcome = failure
            elif not isinstance(outcome, Error):
                outcome = Error(f"{source}: not written, since another stage of the pipeline failed")
            console.error(str(outcome))
            self._records.append((source, output, outcome))

    def finish(self, report_path: str | None, quiet: bool) -> int:
        """Write the report and the summary, and give the exit status."""
        reports = [record for _, _, record in self._records if isinstance(record, Report)]
        errors = [record for _, _, record in self._records if isinstance(record, Error)]
        if report_path is not None:
            self._write_report(report_path)
        if not quiet and self._is_port:
            from spirvkit._internal.cli.overview import overview

            for line in overview(reports, errors):
                console.note(line)
        if not quiet and (reports or len(errors) > 1):
            console.note(self._summary(reports, len(errors)))
        if not errors:
            return 0
        return 2 if not reports and all(isinstance(error, UsageError) for error in errors) else 1

    def _write_report(self, path: str) -> None:
        from spirvkit._internal.report.file import ReportEntry, format_report_file

        entries = [
            ReportEntry(source, output, record, None)
            if isinstance(record, Report)
            else ReportEntry(source, None, None, str(record), record.diagnostics)
            for source, output, record in self._records
        ]
        write_output(path, format_report_file(entries), make_folders=True)

    def _summary(self, reports: list[Report], refused: int) -> str:
        is_single = len(self._records) == 1
        subject = display_name(self._records[0][0]) if is_single else console.counted(len(reports), "module")
        before = sum(report.input_bytes for report in reports)
        after = sum(report.output_bytes for report in reports)
        change = f" ({after / before - 1:+.0%})" if before else ""
        seconds = time.perf_counter() - self._started
        parts = [f"{subject}: {before:,} -> {after:,} bytes{change} in {seconds:.2f} s"]
        removed = sum(len(report.removed_resources) for report in reports)
        verified = sum(
            each.verification is not None and each.verification["verdict"] == "same" for each in reports
        )
        if removed:
            parts.append(f"{console.counted(removed, 'unused resource')} removed")
        if verified:
            parts.append("verified" if is_single else f"{verified:,} verified")
        if refused:
            parts.append(f"{refused:,} failed")
        return ", ".join(parts)


def _warn(source: str, report: Report) -> None:
    for each in report.diagnostics:
        if each.code not in report.allowed:
            console.warning(f"{display_name(source)}: {each}")
    if report.verification is not None and report.verification["verdict"] != "same":
        console.warning(f"{display_name(source)}: not verified: {report.verification['reason']}")
