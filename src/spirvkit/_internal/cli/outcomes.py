"""What `opt` and `link` do with each result: write it, warn about it, and count it."""

import time

from spirvkit._internal.cli import console
from spirvkit._internal.cli.files import display_name, write_output
from spirvkit._internal.errors import Error, UsageError
from spirvkit._internal.pipeline import Result
from spirvkit._internal.report.report import Report


class Outcomes:
    def __init__(self, make_folders: bool, only_if_changed: bool, is_port: bool = False) -> None:
        self._only_if_changed = only_if_changed
        self._is_port = is_port
        self._make_folders = make_folders
        self._started = time.perf_counter()
        self._records: list[tuple[str, str, Report | Error]] = []

    def take(self, source: str, output: str, outcome: Result | Error) -> None:
        """An error must name its file already."""
        record = outcome if isinstance(outcome, Error) else self._write(source, output, outcome)
        if isinstance(record, Error):
            console.error(str(record))
        self._records.append((source, output, record))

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

    def _write(self, source: str, output: str, result: Result) -> Report | Error:
        report = result.report
        for each in report.diagnostics:
            if each.code not in report.allowed:
                console.warning(f"{display_name(source)}: {each}")
        if report.verification is not None and report.verification["verdict"] != "same":
            console.warning(f"{display_name(source)}: not verified: {report.verification['reason']}")
        try:
            write_output(output, result.data, self._make_folders, self._only_if_changed)
        except Error as error:
            return error
        return report

    def _write_report(self, path: str) -> None:
        from spirvkit._internal.report.file import ReportEntry, format_report_file

        entries = [
            ReportEntry(source, output, record, None)
            if isinstance(record, Report)
            else ReportEntry(source, None, None, str(record), record.diagnostics)
            for source, output, record in self._records
        ]
        write_output(path, format_report_file(entries))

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
