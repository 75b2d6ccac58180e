"""`warpgauge compare` as a user meets it. Every figure is made up."""

import csv
import io
import json

import pytest

GATE = ("--fail-on-regression", "5%")


@pytest.fixture
def write_run(tmp_path):
    def write(name, time_us, rows=16, driver="1.0", tail=""):
        run = {"type": "run", "format": 1, "id": name, "software": {"driver": driver}}
        run["device"] = {"name": "Made up"}
        row = {"type": "result", "run": name, "benchmark": "op/add", "impl": "cuda"}
        row |= {"params": {"dtype": "fp16", "shape": [rows, 8]}, "status": "ok", "timing": "steady"}
        row |= {"metrics": {"time_us": time_us}, "primary": "time_us", "better": "lower"}
        row["samples"] = [time_us + step / 8 for step in range(-2, 3)]
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "results.jsonl").write_text(
            f"{json.dumps(run)}\n{json.dumps(row)}\n{tail}"
        )

    write("a", 100)
    return write


@pytest.mark.parametrize(
    ("time_us", "options", "code", "words"),
    [
        (110, (), 0, "1 slower"),
        (110, GATE, 1, "Failed: 1 regression"),
        (104, GATE, 0, "Passed"),
        (90, GATE, 0, "1 faster"),
        (104, ("--min-effect", "10%"), 0, "1 same"),
        (101.5, ("--fail-on-regression", "1%"), 1, "slower by 1% or more"),
    ],
)
def test_the_summary_and_the_exit_code(warpgauge, write_run, time_us, options, code, words):
    write_run("b", time_us)
    done = warpgauge("compare", "a", "b", *options)
    assert (done.returncode, done.stderr) == (code, "")
    assert words in done.stdout


def test_nothing_in_common_does_not_pass_a_gate(warpgauge, write_run):
    write_run("b", 100, rows=32)
    assert "Nothing was compared" in warpgauge("compare", "a", "b").stdout
    done = warpgauge("compare", "a", "b", "--format", "json", *GATE)
    assert done.returncode == 2
    assert "no row of A matches a row of B" in done.stderr
    assert json.loads(done.stdout)["gate"] == "nothing_compared"


@pytest.mark.parametrize(("options", "code"), [((), 1), (("--allow-missing",), 0)])
def test_a_row_that_b_lacks_fails_unless_it_is_allowed(warpgauge, write_run, options, code):
    write_run("a/more", 100, rows=32)
    write_run("b", 100)
    assert warpgauge("compare", "a", "b", *GATE, *options).returncode == code


def test_a_busy_baseline_is_not_judged(warpgauge, write_run, tmp_path):
    write_run("b", 75)
    path = tmp_path / "a/results.jsonl"
    path.write_text(path.read_text().replace('"status"', '"notes": ["the GPU was busy"], "status"'))
    done = warpgauge("compare", "a", "b", "--format", "json", *GATE)
    whole = json.loads(done.stdout)
    assert (done.returncode, whole["gate"], whole["counts"]["faster"]) == (2, "not_judged", 0)
    assert "Not judged: 1 row measured on a busy GPU" in warpgauge("compare", "a", "b").stdout


def test_a_folder_of_runs_is_one_side(warpgauge, write_run):
    write_run("b/1", 110)
    write_run("b/2", 112)
    done = warpgauge("compare", "a", "b", "--format", "json")
    (row,) = json.loads(done.stdout)["rows"]
    assert (row["verdict"], row["b"]) == ("slower", 111)


def test_json_and_csv_hold_the_same_rows(warpgauge, write_run):
    write_run("b", 125, driver="2.0")
    whole = json.loads(warpgauge("compare", "a", "b", "--format", "json", *GATE).stdout)
    assert (whole["gate"], whole["regressions"], whole["counts"]["slower"]) == ("failed", 1, 1)
    assert whole["differences"] == [{"name": "driver", "a": "1.0", "b": "2.0"}]
    assert whole["b"]["runs"][0]["id"] == "b"
    (row,) = whole["rows"]
    assert (row["a"], row["b"], row["time_ratio"], row["regression"]) == (100, 125, 1.25, True)
    (line,) = csv.DictReader(io.StringIO(warpgauge("compare", "a", "b", "--format", "csv").stdout))
    assert list(line) == list(row)
    assert (line["shape"], line["time_ratio"], line["regression"]) == ("16x8", "1.25", "true")
    assert json.loads(line["params"]) == row["params"]


def test_a_failed_gate_still_writes_its_file(warpgauge, write_run, tmp_path):
    write_run("b", 110, tail='{"type":"res')
    for options, path in [
        (("--format", "html"), "b/compare.html"),
        (("-o", "new/c.md"), "new/c.md"),
        (("-o", "new", "--format", "md"), "new/compare.md"),
    ]:
        done = warpgauge("compare", "a", "b", *options, *GATE)
        assert (done.returncode, done.stdout) == (1, "")
        assert "Failed: 1 regression" in done.stderr
        assert "cut short" in done.stderr
        assert "+10.0%" in (tmp_path / path).read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a"], "B is required"),
        (["a", "a", "a"], "compare does not take 'a'"),
        (["a", "missing"], "missing"),
        (["a", "a", "--fail-on-regression", "0.05"], "not a percentage such as 5%"),
        (["a", "a", "--fail-on-regression", ""], "the value is empty"),
        (["a", "a", "--min-effect=-1%"], "--min-effect: '-1%' is negative"),
        (["a", "a", "--min-effect", "nan%"], "not a number"),
        (["a", "a", "--min-effect", "6%", *GATE], "would hide regressions"),
        (["a", "a", "--allow-missing"], "--allow-missing goes with --fail-on-regression"),
        (["a", "a", "--format", "htlm"], "did you mean 'html'?"),
        (["a", "a", "-o", "a/results.jsonl"], "never replaces"),
    ],
)
@pytest.mark.usefixtures("write_run")
def test_bad_input_is_named(warpgauge, words, cause):
    done = warpgauge("compare", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
