import json
import subprocess
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[2] / "tools/record-reference"


def made_up_run(path, card="Card", status="ok", notes=()):
    command = ["warpgauge", "run", "--out", "/home/me", "add", "--device=GPU-1234"]
    device = {"name": card, "uuid": "GPU-1234", "index": 3}
    run = {"type": "run", "id": path.name, "command": command, "host": "node7", "device": device}
    row = {"type": "result", "run": path.name, "benchmark": "op/add", "status": status}
    row["notes"] = notes
    rows = [run, row, {"type": "check", "run": path.name, "host": "node7"}]
    path.write_text("".join(f"{json.dumps(each)}\r\n" for each in rows), encoding="utf-8-sig")
    return path


def record(folder, *sources):
    command = [TOOL, "card", *sources, "--into", folder]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_reference_keeps_the_rows_and_names_no_machine(tmp_path):
    done = record(tmp_path, made_up_run(tmp_path / "a"), made_up_run(tmp_path / "b"))
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "card.jsonl").read_text()
    rows = [json.loads(line) for line in text.splitlines()]
    assert [row.get("id") or row["run"] for row in rows] == 2 * ["ref:card/1"] + 2 * ["ref:card/2"]
    assert rows[0]["command"] == ["warpgauge", "run", "add"]
    assert not any(private in text for private in ("node7", "GPU-1234", "/home"))


def test_the_file_that_a_check_was_judged_by_is_not_named(tmp_path):
    source = made_up_run(tmp_path / "a")
    source.write_bytes(source.read_bytes().replace(b"--out", b"--reference"))
    assert record(tmp_path, source).returncode == 0
    assert "/home" not in (tmp_path / "card.jsonl").read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"card": "Other"}, "Card, Other"),
        ({"status": "wrong"}, "op/add is wrong"),
        ({"notes": ["the GPU was busy"]}, "GPU was busy"),
    ],
)
def test_unfit_runs_are_refused(tmp_path, change, cause):
    done = record(tmp_path, made_up_run(tmp_path / "a"), made_up_run(tmp_path / "b", **change))
    assert done.returncode != 0
    assert cause in done.stderr
    assert not (tmp_path / "card.jsonl").exists()
