"""Writing a report does no harm to other files, and gives away nothing private."""

import json
import os
import re
import subprocess

import pytest
from made_up import ROW

UUID = "GPU-12345678-9abc-def0-1234-56789abcdef0"
RUN = {
    "type": "run",
    "id": "r1",
    "host": "dgx07",
    "command": ["warpgauge", "run", "add", "--shapes", "/home/ann/secret/shapes.txt"],
    "device": {"name": "Card", "uuid": UUID},
}
PRIVATE = ("dgx0", "12345678", "secret")


def write_run(path, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    run = RUN | changes
    path.write_text(f"{json.dumps(run)}\n{json.dumps(ROW | {'run': run['id']})}\n")
    return path


@pytest.fixture(autouse=True)
def results(tmp_path):
    return write_run(tmp_path / "secret/runs/one/results.jsonl")


def refusal(done):
    assert done.returncode == 2, done.stderr
    return done.stderr


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("command", [["report"], ["compare", "ref:h100"]])
def test_no_link_leads_a_report_onto_its_input(warpgauge, tmp_path, results, link, command):
    # Nothing but having been read shows that this is results.
    results.write_text('{"comment": "mine"}\n' + results.read_text())
    before = results.read_text()
    link(results, tmp_path / "out.html")
    assert "never replaces" in refusal(warpgauge(*command, "secret/runs", "-o", "out.html"))
    assert results.read_text() == before


def test_results_that_are_no_input_are_safe_under_any_name(warpgauge, tmp_path):
    before = write_run(tmp_path / "other.json").read_text()
    assert "never replaces" in refusal(warpgauge("report", "secret/runs", "-o", "other.json"))
    assert (tmp_path / "other.json").read_text() == before


def test_a_report_keeps_the_mode_of_the_one_before(warpgauge, tmp_path):
    page = tmp_path / "out.html"
    page.touch(0o600)
    assert warpgauge("report", "secret/runs", "-o", page).returncode == 0
    assert "op/add" in page.read_text()
    assert page.stat().st_mode & 0o777 == 0o600


def test_dev_stdout_adds_to_a_file_that_was_opened_for_that(warpgauge, tmp_path):
    log = tmp_path / "log"
    log.write_text("before\n")
    with log.open("a") as stream:
        words = ["report", "secret/runs", "--format", "md", "-o", "/dev/stdout"]
        subprocess.run([warpgauge.program, *words], cwd=tmp_path, stdout=stream, check=True)
    assert log.read_text().startswith("before\n# warpgauge report")


@pytest.mark.parametrize("command", [["report"], ["compare", "secret/runs"], ["fleet"]])
@pytest.mark.parametrize("name", ["r.tsv", "r.xlsx", "r.tex"])
def test_an_unknown_extension_is_an_error_that_lists_the_formats(warpgauge, command, name):
    message = refusal(warpgauge(*command, "secret/runs", "-o", name))
    assert ".html, .md, .pdf, .csv or .json" in message
    assert not (warpgauge.folder / name).exists()


def test_a_format_may_have_any_extension_but_that_of_another(warpgauge, tmp_path):
    command = ("report", "secret/runs", "--format", "csv", "-o")
    assert warpgauge(*command, "r.txt").returncode == 0
    assert (tmp_path / "r.txt").read_text().startswith("benchmark,")
    assert "named as pdf, but --format is csv" in refusal(warpgauge(*command, "r.pdf"))
    assert warpgauge("report", "secret/runs", "-o", "v1.2/").returncode == 0
    assert (tmp_path / "v1.2/report.html").exists()


def assert_private_only_if_asked(warpgauge, *words):
    for format_name in ("html", "md", "csv", "json"):
        for flags in ([], ["--anonymous"]):
            done = warpgauge(*words, "--format", format_name, "-o", "-", *flags)
            assert "op/add" in done.stdout, done.stderr
            if flags or format_name in ("html", "md"):
                assert not [word for word in PRIVATE if word in done.stdout]
    whole = warpgauge(*words, "--format", "json").stdout
    assert all(word in whole for word in PRIVATE)


def test_a_report_is_safe_to_post(warpgauge, results):
    results.write_text(results.read_text() + '{"type": "res')
    assert_private_only_if_asked(warpgauge, "report", results)


def test_a_comparison_is_safe_to_post(warpgauge, tmp_path, results):
    other = write_run(tmp_path / "secret/runs/two/results.jsonl", id="r2", host="dgx08")
    assert_private_only_if_asked(warpgauge, "compare", results.parent, other.parent)
    (other.parent / "old.jsonl").touch()
    done = warpgauge("compare", results.parent, other.parent, "--format", "md")
    assert done.stderr.count("old.jsonl") == 1
    assert "secret/runs/two/old.jsonl: skipped" in done.stderr
    assert "Warning: old.jsonl: skipped" in done.stdout


@pytest.mark.parametrize("name", ["x.csv", "x.json"])
@pytest.mark.parametrize(("verdict", "gate_code"), [("fail", 1), (None, 2)])
def test_a_check_that_did_not_pass_is_no_pass_in_any_format(warpgauge, name, verdict, gate_code):
    path = write_run(warpgauge.folder / "check.jsonl", id="r2", command=["warpgauge", "check"])
    if verdict:
        row = {"type": "check", "run": "r2", "verdict": verdict, "findings": []}
        path.write_text(f"{path.read_text()}{json.dumps(row)}\n")
    assert warpgauge("report", path, "-o", name, "--anonymous").returncode == 0
    gate = warpgauge("compare", "secret/runs", name, "--fail-on-regression", "5%", "-o", "c.html")
    assert gate.returncode == gate_code
    assert "health check" in gate.stderr
    assert "health check" in refusal(warpgauge("check", "--reference", name))
    assert warpgauge("fleet", name).returncode != 0


@pytest.mark.parametrize("dtype", ["uint8", "complex64"])
def test_the_parameters_of_a_users_function_are_in_every_format(warpgauge, tmp_path, dtype):
    arguments = "2.0,fp32[16x4096],is_causal=True"
    params = {"dtype": dtype, "shape": [16, 4096], "arguments": arguments}
    row = ROW | {"benchmark": "user/attention", "impl": "python", "params": params}
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(RUN)}\n{json.dumps(row)}\n")
    for name in ("a.csv", "a.json"):
        assert warpgauge("report", "a.jsonl", "-o", name, "--anonymous").returncode == 0
        again = json.loads(warpgauge("report", name, "--format", "json").stdout)
        assert again["results"][0]["params"] == params
    write_run(tmp_path / "b.jsonl", id="r2")
    for command in (["report"], ["report", "--lang", "zh"], ["compare", "b.jsonl"]):
        for format_name in ("html", "md"):
            page = warpgauge(*command, "a.csv", "--format", format_name, "-o", "-").stdout
            assert f"{dtype} 16x4096 arguments={arguments}" in page.replace("\\", "")


@pytest.mark.parametrize("reference", ["ref:h100", "ref:h200"])
def test_a_healthy_card_opens_with_nothing_off_and_one_count_of_throttled_rows(
    warpgauge, reference
):
    rows = json.loads(warpgauge("report", reference, "--format", "json").stdout)["results"]
    count = sum("throttled" in row["flags"] for row in rows)
    top, _, runs = warpgauge("report", reference, "--format", "md").stdout.partition("\n## ")
    assert re.search(rf"^Nothing is off: .*; {count} rows throttled", top, flags=re.MULTILINE)
    assert sum(map(int, re.findall(r"^(\d+) rows? throttled", runs, flags=re.MULTILINE))) == count
