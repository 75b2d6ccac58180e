"""Runs GoogleTest and pytest, and counts the tests in their XML reports."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from devtools.host import ROOT, Word


@dataclass(frozen=True)
class Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


def _count_case(case: ElementTree.Element) -> Counts:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return Counts(failed=1)
    # When a global environment skips, GoogleTest calls the tests completed. Their start time
    # gives them away: it is still zero, which is in 1969 or 1970 by the local clock.
    never_started = case.get("timestamp", "").startswith(("1969", "1970"))
    skipped = "skipped" in children or case.get("result") in ("skipped", "suppressed")
    return Counts(skipped=1) if skipped or never_started else Counts(passed=1)


def count_report(report: Path, exited_cleanly: bool) -> Counts:
    """A program that ends badly, or leaves no report, counts as at least one failure."""
    try:
        counts = sum(map(_count_case, ElementTree.parse(report).iter("testcase")), Counts())
    except (OSError, ElementTree.ParseError):
        return Counts(failed=1)
    return counts if exited_cleanly or counts.failed else counts + Counts(failed=1)


def run_suite(command: list[Word], report: Path, timeout_s: float, fine: set[int]) -> Counts:
    print(f"== {report.stem}", flush=True)
    code = None
    try:
        code = subprocess.run(command, cwd=ROOT, timeout=timeout_s, check=False).returncode
    except subprocess.TimeoutExpired:
        print(f"{report.stem} was stopped after {timeout_s:g} s; --timeout sets the limit")
    except OSError as error:
        print(f"{report.stem} did not start: {error}")
    if code is not None and code < 0:
        print(f"{report.stem} crashed with signal {-code}")
    return count_report(report, code in fine)
