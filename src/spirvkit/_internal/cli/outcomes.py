"""What `opt` and `link` do with each result: write it, warn about it, and count it."""

import time
from collections.abc import Sequence

from spirvkit._internal.base.codes import MET_BY_LIBRARY
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import Error, UsageError
from spirvkit._internal.cli import console
from spirvkit._internal.cli.files import display_name, write_output, write_outputs
from spirvkit._internal.cli.hosting import declarations_path
from spirvkit._internal.driver.runs import Result
from spirvkit._internal.report.report import Report, VerificationRecord

_NOT_VERIFIED = 3  # the status, as for `verify`


class Outcomes:
    def __init__(
        self, make_folders: bool, only_if_changed: bool, host: str | None = None, is_port: bool = False
    ) -> None:
        self._host = host
        self._only_if_changed = only_if_changed
        self._is_port = is_port
        self._make_folders = make_folders
        self._started = time.perf_counter()
        self._records: list[tuple[str, str, Report | Error, str | None]] = []
        self._given_up: set[Error] = set()
        self._pipelines: list[tuple[str, list[Result]]] = []

    def take(self, source: str, output: str, outcome: Result | Error) -> None:
        self.take_together([(source, output, outcome)])

    def take_together(
        self, stages: Sequence[tuple[str, str, Result | Error | None]], pipeline: str | None = None
    ) -> None:
        """Write all or none; "" is no output. An error must name its file, and None is a stage given up."""
        results = [(source, output, each) for source, output, each in stages if isinstance(each, Result)]
        failure = None
        if len(results) == len(stages):
            self._warn([(source, each.report) for source, _, each in results])
            try:
                files = {output: each.data for _, output, each in results if output}
                write_outputs(files, self._make_folders, self._only_if_changed)
            except Error as error:
                failure = error
            else:
                self._records += [(source, output, each.report, pipeline) for source, output, each in results]
                if pipeline is not None:
                    self._pipelines.append((pipeline, [each for _, _, each in results]))
                return
        for source, output, outcome in stages:
            if failure is not None and str(failure).startswith(f"{display_name(output, 'output')}: "):
                outcome = failure
            elif not isinstance(outcome, Error):
                outcome = Error(f"{source}: not written, since another stage of the pipeline failed")
                self._given_up.add(outcome)
            console.error(str(outcome))
            self._records.append((source, output, outcome, pipeline))

    def write_host(self) -> None:
        """With the pipelines that were made. Like their outputs, an earlier one stays if none was."""
        path = self._host
        if path is not None and self._pipelines:
            from spirvkit._internal.formats.host.bundle import host_module

            code, declarations = host_module(self._pipelines)
            write_outputs({path: code, declarations_path(path): declarations}, True, self._only_if_changed)

    def finish(self, report_path: str | None, quiet: bool) -> int:
        """Write the report and the summary, and give the exit status."""
        reports = [record for _, _, record, _ in self._records if isinstance(record, Report)]
        errors = [record for _, _, record, _ in self._records if isinstance(record, Error)]
        if report_path is not None:
            self._write_report(report_path)
        if not quiet and self._is_port:
            from spirvkit._internal.cli.overview import overview

            for line in overview(reports, errors, self._given_up):
                console.note(line)
        if not quiet and (reports or len(errors) > 1):
            console.note(self._summary(reports, len(errors)))
        if not errors:
            return _NOT_VERIFIED if any(map(_lacks_verdict, reports)) else 0
        return 2 if not reports and all(isinstance(error, UsageError) for error in errors) else 1

    def _warn(self, stages: list[tuple[str, Report]]) -> None:
        """What concerns a whole pipeline is in the report of each stage, and is said once."""
        said: set[Diagnostic] = set()
        for source, report in stages:
            silent = [*report.allowed, *(MET_BY_LIBRARY if self._host else ())]
            for each in report.diagnostics:
                if each.code not in silent and not (each.code == "above-limit" and each in said):
                    console.warning(f"{display_name(source)}: {each}")
                said.add(each)

    def _write_report(self, path: str) -> None:
        from spirvkit._internal.report.file import ReportEntry, format_report_file

        entries = [
            ReportEntry(source, output or None, record, None, (), pipeline)
            if isinstance(record, Report)
            else ReportEntry(source, None, None, str(record), record.diagnostics, pipeline)
            for source, output, record, pipeline in self._records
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
        verified = [x.verification for x in reports if x.verification and x.verification["verdict"] == "same"]
        if removed:
            parts.append(f"{console.counted(removed, 'unused resource')} removed")
        if verified:
            parts.append(("" if is_single else f"{len(verified):,} ") + _verified(verified))
        if refused:
            parts.append(f"{refused:,} failed")
        return ", ".join(parts)


def _lacks_verdict(report: Report) -> bool:
    return "not-verified" not in report.allowed and any(x.code == "not-verified" for x in report.diagnostics)


def _verified(records: list[VerificationRecord]) -> str:
    """With the mean shares of the modules."""
    from spirvkit._internal.verify.result import describe_shares

    codes = sorted({example.partition(":")[0] for each in records for example in each["accepted"]})
    but = f" but for what was accepted: {', '.join(codes)}" if codes else ""
    measured = [each for each in records if "percent_ran" in each]
    if not measured:
        return f"verified{but} by the picture"
    ran = sum(each["percent_ran"] for each in measured) / len(measured)
    compared = sum(each["percent_compared"] for each in measured) / len(measured)
    return f"verified{but} ({describe_shares(ran, compared)})"
