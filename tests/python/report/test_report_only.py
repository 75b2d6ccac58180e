"""--only, of `report` and `compare`."""

import json
import re

import pytest
from every_section import write_results


def benchmarks_in(done, key):
    return {row["benchmark"] for row in json.loads(done.stdout)[key]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--only", "add"], {"op/add"}),
        (["--only", "op"], {"op/add", "op/rms_norm"}),
        (["--only", "*norm,svd", "--only", "gemm/"], {"op/rms_norm", "ternary/svd", "gemm/gemm"}),
    ],
)
def test_patterns_are_those_of_run(warpgauge, tmp_path, options, expected):
    write_results(tmp_path / "a.jsonl")
    options = [*options, "--format", "json"]
    assert benchmarks_in(warpgauge("report", *options, "a.jsonl"), "results") == expected
    assert benchmarks_in(warpgauge("compare", *options, "a.jsonl", "a.jsonl"), "rows") == expected


def test_a_page_keeps_what_its_kernels_are_held_against(warpgauge):
    page = warpgauge("report", "ref:h100", "--only", "gemm/gemm", "--format", "md").stdout
    assert set(re.findall(r"^### (\w+/\w+)$", page, flags=re.MULTILINE)) >= {
        "gemm/gemm",
        "health/tensor",
    }
    assert "**Tensor fp16, sustained**" in page
    assert "**DRAM read**" in page
    assert "op/" not in page
    assert "memory/latency" not in page


@pytest.mark.parametrize("view", [[], ["--by", "summary"]])
def test_a_page_says_that_rows_which_it_leaves_out_failed(warpgauge, tmp_path, view):
    write_results(tmp_path / "a.jsonl")
    page = warpgauge("report", "a.jsonl", "--only", "add", "--format", "md", *view).stdout
    assert re.search(r"Left out by --only: \d+ rows, of which 2 failed", page)


def test_the_gate_is_about_the_selected_benchmarks(warpgauge, tmp_path):
    write_results(tmp_path / "a.jsonl")
    write_results(tmp_path / "b.jsonl", 1.2)
    gate = ("compare", "a.jsonl", "b.jsonl", "--fail-on-regression", "5%", "--only")
    assert warpgauge(*gate, "add").returncode == 0
    assert warpgauge(*gate, "add,rms_norm").returncode == 1


@pytest.mark.parametrize("command", [["report", "a.jsonl"], ["compare", "a.jsonl", "a.jsonl"]])
@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("rms_nrom", "did you mean 'rms_norm'"), ("op/sort", "'op/sort'"), (",", "empty")],
)
def test_a_pattern_that_selects_nothing_is_an_error(warpgauge, tmp_path, command, pattern, cause):
    write_results(tmp_path / "a.jsonl")
    done = warpgauge(*command, "--only", pattern)
    assert done.returncode == 2
    assert "--only" in done.stderr
    assert cause in done.stderr
