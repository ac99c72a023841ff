"""Counting how many modules pass each check, and listing the failures by cause."""

import re
from collections import Counter, defaultdict

NAMES_SHOWN = 8


class Tally:
    def __init__(self):
        self.checked = Counter()
        self.passed = Counter()
        self._causes = defaultdict(list)

    def record(self, check, name, failure):
        """`failure` is a message, or None. Messages that differ only in numbers and ids have one cause."""
        causes = (
            {} if failure is None else {re.sub(r"%\S+|\d+", "N", " ".join(failure.split()))[:240]: failure}
        )
        self._count(check, name, causes)

    def record_refusal(self, check, name, error):
        """A module is listed under each code of the error."""
        self._count(check, name, {each.code: f"[{each.code}] {each.message}" for each in error.diagnostics})

    def record_comparison(self, name, result, prefix="", remark=""):
        is_comparable = result.verdict != "not comparable"
        self.record(f"{prefix}comparable", name, None if is_comparable else result.reason)
        if is_comparable:
            self.record(f"{prefix}same", name, None if result else remark + result.reason)

    def show(self, names_shown=NAMES_SHOWN):
        for (check, _), failures in sorted(self._causes.items()):
            print(f"not {check}, {len(failures)}: {' '.join(failures[0][1].split())[:400]}")
            for name, _ in failures[:names_shown]:
                print("   ", name)
        for check, total in self.checked.items():
            print(f"{check}: {self.passed[check]} of {total}")

    def _count(self, check, name, causes):
        self.checked[check] += 1
        self.passed[check] += not causes
        for cause, message in causes.items():
            self._causes[check, cause].append((name, message))
