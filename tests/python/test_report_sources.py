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
