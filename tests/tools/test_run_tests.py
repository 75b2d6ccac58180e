import subprocess
import sys

import pytest

from devtools.counts import Counts, count_report
from devtools.host import ROOT
from devtools.sanitizers import python_environment

PASS = '<testcase result="completed" timestamp="2025-01-01T00:00:00.000"/>'
FAIL = "<testcase><failure/><failure/></testcase>"
SKIP = '<testcase result="skipped"/>'


@pytest.mark.parametrize(
    ("cases", "exited_cleanly", "expected"),
    [
        (PASS + PASS + SKIP + FAIL, False, Counts(2, 1, 1)),
        ("<testcase><skipped/></testcase>", True, Counts(skipped=1)),
        ('<testcase result="suppressed"/>', True, Counts(skipped=1)),
        ('<testcase result="completed" timestamp="1970-01-01T00:00:00"/>', True, Counts(skipped=1)),
        ("<testcase><error/></testcase>", False, Counts(failed=1)),
        (PASS, False, Counts(passed=1, failed=1)),
        ("<testcase", True, Counts(failed=1)),
    ],
)
def test_counting(tmp_path, cases, exited_cleanly, expected):
    report = tmp_path / "report.xml"
    report.write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    assert count_report(report, exited_cleanly) == expected


def add_suite(machine, name, cases):
    script = f"echo '<testsuites>{cases}</testsuites>' > \"${{2#*xml:}}\""
    machine.add_program(name, script, "build/tests")


def run_tests(machine, *arguments):
    command = [sys.executable, ROOT / "tools/run-tests", "--build-dir", machine.root / "build"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)


def test_the_last_line_sums_the_suites(bare_machine):
    add_suite(bare_machine, "a_tests", PASS + SKIP)
    add_suite(bare_machine, "b_tests", PASS)
    done = run_tests(bare_machine, "a_tests", "b_tests")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "2 passed, 0 failed, 1 skipped")


@pytest.mark.parametrize("script", ["kill -KILL $$", "exit 0", "exec /bin/sleep 60"])
def test_a_suite_that_dies_or_hangs_fails_and_the_rest_still_run(bare_machine, script):
    bare_machine.add_program("a_tests", script, "build/tests")
    add_suite(bare_machine, "b_tests", PASS)
    done = run_tests(bare_machine, "--timeout=2", "a_tests", "b_tests")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed, 0 skipped")


def test_a_stale_executable_is_left_out_and_a_missing_pytest_fails(bare_machine):
    add_suite(bare_machine, "live_tests", PASS)
    add_suite(bare_machine, "stale_tests", FAIL + FAIL)
    (bare_machine.root / "build/build.ninja").write_text("build tests/live_tests: LINK a.o\n")
    done = run_tests(bare_machine)
    assert "no Python has pytest" in done.stdout
    assert done.stdout.splitlines()[-1] == "1 passed, 1 failed, 0 skipped"


def test_an_empty_build_is_not_a_success(bare_machine):
    done = run_tests(bare_machine)
    assert done.returncode == 1
    assert "`make test` builds them" in done.stderr


@pytest.mark.parametrize(
    ("needed", "preload"),
    [
        (["libstdc++.so.6", "libc.so.6"], None),
        (["libstdc++.so.6", "libasan.so.8", "libc.so.6"], "/lib/libasan.so.8:/lib/libstdc++.so.6"),
    ],
)
def test_python_gets_the_sanitizer_first_if_the_library_has_it(bare_machine, needed, preload):
    bare_machine.add_program("ldd", "\n".join(f"echo '{n} => /lib/{n} (0x7f00)'" for n in needed))
    assert python_environment(bare_machine.root / "lib.so").get("LD_PRELOAD") == preload
