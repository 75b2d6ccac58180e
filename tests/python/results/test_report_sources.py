"""What `report` and `compare` take besides results files."""

import json


def test_a_reference_is_reported_as_a_recording(warpgauge):
    assert warpgauge("report", "ref:h100").returncode == 0
    assert "a recording" in (warpgauge.folder / "report.html").read_text()
    summary = warpgauge("report", "ref:h100", "--by", "summary", "--format", "md").stdout
    assert "a recording" in summary
    assert "softmax" in summary


def test_a_csv_report_gives_the_same_rows_again(warpgauge):
    assert warpgauge("report", "ref:h100", "-o", "all.csv").returncode == 0
    reports = [warpgauge("report", name, "--format", "json") for name in ("ref:h100", "all.csv")]
    assert json.loads(reports[0].stdout) == json.loads(reports[1].stdout)
    assert warpgauge("compare", "ref:h100", "all.csv", "--fail-on-regression", "1%").returncode == 0


def test_a_report_does_not_replace_the_csv_that_it_reads(warpgauge):
    warpgauge("report", "ref:h200", "-o", "all.csv")
    before = (warpgauge.folder / "all.csv").read_bytes()
    assert warpgauge("report", "all.csv", "-o", "all.csv").returncode == 2
    assert (warpgauge.folder / "all.csv").read_bytes() == before


def test_two_references_compare(warpgauge):
    done = warpgauge("compare", "ref:h100", "ref:h200", "--format", "json")
    rows = [row for row in json.loads(done.stdout)["rows"] if row["benchmark"] == "memory/dram"]
    assert [row["verdict"] for row in rows] == ["faster"] * 5
    assert "a recording" in warpgauge("compare", "ref:h100", "ref:h200").stdout


RUN = '{"type":"run","format":1,"id":"mine"}\n'


def test_a_users_own_file_comes_before_a_reference_and_before_its_extension(warpgauge):
    (warpgauge.folder / "ref:h100").mkdir()
    (warpgauge.folder / "ref:h100/results.jsonl").write_text(RUN)
    (warpgauge.folder / "rows.csv").write_text(RUN)
    for source in ("ref:h100", "rows.csv"):
        done = warpgauge("report", source, "--format", "json")
        assert [run["id"] for run in json.loads(done.stdout)["runs"]] == ["mine"]


def test_no_output_replaces_another_results_file(warpgauge):
    (warpgauge.folder / "other.jsonl").write_text(RUN)
    for words in (("report", "ref:h200"), ("compare", "ref:h200", "ref:h200")):
        assert warpgauge(*words, "-o", "other.jsonl").returncode == 2
    assert (warpgauge.folder / "other.jsonl").read_text() == RUN


def test_the_csv_of_a_comparison_is_named_as_one(warpgauge):
    warpgauge("compare", "ref:h200", "ref:h200", "-o", "changes.csv")
    assert "this is a comparison" in warpgauge("report", "changes.csv").stderr
