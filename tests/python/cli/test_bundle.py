"""`make bundle`: the archive works without this repository."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.mark.unsanitized("runs a stripped copy of the build")
def test_the_bundle_has_the_command_and_every_gpu_test(warpgauge, tmp_path):
    build = warpgauge.program.parents[1]
    packed = run(ROOT / "tools/bundle", "--build-dir", build, "--out", tmp_path)
    assert packed.returncode == 0, packed.stderr
    run("tar", "xf", "warpgauge-tests.tar.xz", cwd=tmp_path)
    top = tmp_path / "warpgauge-tests"
    assert run(top / "build/bin/warpgauge", "list").stdout == warpgauge("list").stdout

    def gpu_tests(root, build_dir, *folders):
        command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", "gpu", *folders]
        done = run(*command, cwd=root, env={**os.environ, "WARPGAUGE_BUILD_DIR": str(build_dir)})
        assert done.returncode == 0, done.stdout
        return sorted(line for line in done.stdout.splitlines() if "::" in line)

    refused = run(top / "tools/test-gpu", "nothing")
    assert refused.returncode == 2
    groups = refused.stderr.strip().rpartition("choose from ")[2].split(", ")
    folders = [f"tests/python/{group}" for group in groups]
    assert gpu_tests(top, top / "build", *folders) == gpu_tests(ROOT, build, "tests")
