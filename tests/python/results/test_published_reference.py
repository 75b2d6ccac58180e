"""`ref:sm120`, which others published, and any reference beside a run."""

import json
import re

import pytest

LABELS = {"en": "published by others and unreviewed", "zh": "由他人发布"}
CREDIT = "zartbot/micro_arch@053eb0df5283"


def assert_labelled(text, language="en"):
    assert LABELS[language] in text
    assert CREDIT in text.replace("\\", "")


@pytest.mark.parametrize("language", LABELS)
@pytest.mark.parametrize("format_name", ["html", "md"])
@pytest.mark.parametrize(
    "words",
    [
        "report ref:sm120",
        "report ref:h200 --reference ref:sm120",
        "compare ref:sm120 ref:h200",
        "compare ref:h200 ref:sm120",
    ],
)
def test_every_page_has_the_label_and_the_credit(warpgauge, words, format_name, language):
    done = warpgauge(*words.split(), "--format", format_name, "--lang", language, "-o", "-")
    assert_labelled(done.stdout, language)


@pytest.mark.parametrize("words", ["report ref:sm120", "compare ref:sm120 ref:sm120"])
@pytest.mark.parametrize("more", [[], ["--anonymous"]])
def test_every_row_for_programs_has_them(warpgauge, words, more):
    lines = warpgauge(*words.split(), *more, "--format", "csv").stdout.splitlines()[1:]
    report = json.loads(warpgauge(*words.split(), *more, "--format", "json").stdout)
    rows = report.get("results") or report["rows"]
    assert len(lines) == len(rows) > 50
    for text in [*lines, *map(json.dumps, rows)]:
        assert_labelled(text)


@pytest.mark.parametrize("source", ["ref:sm120", "copy.csv", "copy.json"])
def test_it_decides_no_verdict_even_as_a_copy(warpgauge, source):
    for name in ("copy.csv", "copy.json"):
        assert warpgauge("report", "ref:sm120", "-o", name).returncode == 0
    refused = [["check", "--reference", source], ["fleet", ".", "--reference", source]]
    for words in refused + ([] if source == "ref:sm120" else [["fleet", source]]):
        done = warpgauge(*words)
        assert done.returncode == 2
        assert "decide no verdict" in done.stderr
    for sides in ([source, "ref:h200"], ["ref:h200", source], [source, source]):
        done = warpgauge("compare", *sides, "--fail-on-regression", "1%", "--format", "json")
        changes = json.loads(done.stdout)
        assert (done.returncode, changes["gate"], changes["regressions"]) == (2, "not_judged", 0)


def test_its_figures_stand_beside_those_of_any_card(warpgauge):
    page = warpgauge("report", "ref:h100", "--reference", "ref:sm120", "--format", "md").stdout
    lines = [" ".join(line.split()) for line in page.splitlines()]
    read = re.search(r"\| ([\d,]+) GB/s [^\n]*\| 1,231 GB/s \| ([\d.]+)%", "\n".join(lines))
    assert float(read[2]) == pytest.approx(100 * int(read[1].replace(",", "")) / 1231, abs=0.2)
    assert any("bar.sync/1024" in line and "76.0 cycles | 75.0 cycles" in line for line in lines)


def test_a_file_is_a_reference_too_and_its_path_stays_private(warpgauge):
    warpgauge("report", "ref:h200", "-o", "secret/old.csv")
    page = warpgauge("report", "ref:h100", "--reference", "secret/old.csv", "--format", "md").stdout
    assert "Reference: NVIDIA H200" in page
    assert "op/softmax" in page.partition("# Beside the reference")[2].partition("\n### ")[0]
    assert "secret" not in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("report ref:h100 --reference ref:none", "--reference: there is no 'ref:none'"),
        ("run --dry-run --reference none.jsonl", "--reference: "),
        ("report ref:h100 --reference ref:h200 --format csv", "`compare`"),
        ("report ref:h100 --reference ref:h200 --by summary", "main report"),
    ],
)
def test_a_mistake_is_refused(warpgauge, words, message):
    done = warpgauge(*words.split())
    assert done.returncode == 2
    assert message in done.stderr
