"""report --by: its options, its refusals and where its files go."""

import json

import made_up
import pytest

RUN = {"type": "run", "format": 1, "id": "r1", "device": {"name": "Made up", "uuid": "GPU-aaaa"}}
ROW = made_up.ROW | {
    "size_class": "model",
    "origins": [{"model": "Tiny", "dims": ["tokens", "hidden"]}],
}


def write_results(path, *rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in (RUN, *rows)))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def report(warpgauge, tmp_path):
    write_results(tmp_path / "out/results.jsonl", ROW, ROW | {"benchmark": "op/sort"})

    def run(*words):
        done = warpgauge("report", "out", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def refusal(warpgauge, tmp_path):
    def run(*words):
        before = sorted(tmp_path.rglob("*"))
        done = warpgauge("report", *words)
        assert (done.returncode, done.stdout) == (2, "")
        assert sorted(tmp_path.rglob("*")) == before
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("view", "heading"),
    [("operator", "## op/sort"), ("summary", "## Made up"), ("model", "## Tiny")],
)
def test_a_view_goes_where_a_report_would_under_its_own_name(report, tmp_path, view, heading):
    assert report("--by", view) == ""
    assert names(tmp_path / "out") == [f"report-by-{view}.html", "results.jsonl"]
    assert (tmp_path / f"out/report-by-{view}.html").read_text() == report("--by", view, "-o", "-")
    report("--by", view.upper(), "-o", "new/one.md")
    text = (tmp_path / "new/one.md").read_text()
    assert heading in text
    assert text == report("--by", view, "--format", "md")


def test_a_folder_gets_a_file_for_each_operator(report, tmp_path):
    report("--by", "operator", "-o", "new/")
    report("--by", "operator", "-o", "new", "--format", "md")
    assert names(tmp_path / "new") == ["add.html", "add.md", "sort.html", "sort.md"]
    text = (tmp_path / "new/sort.md").read_text()
    assert "op/sort" in text
    assert "op/add" not in text


def test_a_new_name_without_an_extension_is_a_folder_of_operators(report, tmp_path):
    report("--by", "operator", "-o", "new")
    assert names(tmp_path / "new") == ["add.html", "sort.html"]


def test_a_folder_gets_one_file_of_the_other_views(report, tmp_path):
    for view in ("summary", "model"):
        report("--by", view, "-o", "new/")
    assert names(tmp_path / "new") == ["report-by-model.html", "report-by-summary.html"]


def test_bad_options_are_refused_before_any_results_are_read(refusal):
    assert "did you mean 'operator'" in refusal("absent", "--by", "operators")
    assert "csv holds every row" in refusal("absent", "--by", "model", "--format", "csv")
    assert "json holds every row" in refusal("absent", "--by", "summary", "-o", "a.json")


def test_results_with_nothing_for_a_view_are_refused(refusal, tmp_path):
    write_results(tmp_path / "none.jsonl")
    assert "from an operator" in refusal("none.jsonl", "--by", "operator", "-o", "new/")
    write_results(tmp_path / "plain.jsonl", ROW | {"origins": []})
    assert "from a model" in refusal("plain.jsonl", "--by", "model")


def test_a_view_never_replaces_results(refusal, tmp_path):
    write_results(tmp_path / "sort.html", ROW, ROW | {"benchmark": "op/sort"})
    assert "never replaces" in refusal("sort.html", "--by", "operator", "-o", ".")
    assert "never replaces" in refusal("sort.html", "--by", "summary", "-o", "sort.html")
