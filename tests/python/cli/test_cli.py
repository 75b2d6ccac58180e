"""The command as a user meets it, with every GPU hidden."""

import csv
import io
import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from made_up import ROW

CONFIG = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "vocab_size": 1000,
}
TORN = '{"type":"result","run":"r1","bench'


@pytest.fixture(autouse=True)
def hidden_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("WARPGAUGE_PYTHON", raising=False)


def write_run(folder, command="run add --shape 16x8", rows=(ROW,), tail="", **keys):
    run = {"type": "run", "format": 1, "id": "r1", "command": ["warpgauge", *command.split()]}
    run |= {"device": {"name": "Made up", "uuid": "GPU-aaaa"}, **keys}
    folder.mkdir(parents=True)
    path = folder / "results.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in (run, *rows)) + tail)
    return path


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(done, code=2):
    assert (done.returncode, done.stdout) == (code, "")
    (line,) = done.stderr.splitlines()
    return line.removeprefix("warpgauge: ")


def cases(warpgauge, *words):
    lines = output(warpgauge("run", "--dry-run", "--json", *words)).splitlines()
    return [json.loads(line) for line in lines]


def shapes(warpgauge, *words):
    return [case["params"]["shape"] for case in cases(warpgauge, *words)]


def test_help_and_version(warpgauge):
    assert "report" in output(warpgauge("--help"))
    assert "--resume" in output(warpgauge("run", "--help"))
    assert output(warpgauge("--version")).startswith("warpgauge ")


@pytest.mark.parametrize("words", [[], ["devices"], ["run", "add", "--impl", "cuda"]])
def test_without_a_gpu_it_gives_the_cause_and_what_works(warpgauge, tmp_path, words):
    done = warpgauge(*words)
    cause, advice = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (3, "")
    assert "driver" in cause or "CUDA_VISIBLE_DEVICES" in cause
    assert "run --dry-run" in advice
    assert not list(tmp_path.iterdir())


BAD_VALUES = {
    "--dtype": ["fp61", "fp64", ","],
    "--shape": ["0x4", "-4", "4x", "8..2", "1.5", "4,096", "2^40x2^40", "1..2^9x" * 6 + "1"],
    "--shapes": ["absent.txt", ".", "/dev/zero"],
    "--model": ["qwen9", "absent.json", "."],
    "--tokens": ["0", "4x4"],
    "--sizes": ["huge"],
    "--impl": ["cublas", "all,tritn"],
    "--set": ["pdl", "pdl=", "pdl=maybe", "=1", "eps=1", "rtol=-1", "budget_ms=inf", "seed=1"],
    "--timing": ["warm"],
    "--seed": ["1.5", "1e30"],
    "--timeout": ["0", "-1", "soon"],
    "--python": ["absent/python"],
    "--device": [],
    "--out": [],
}


@pytest.mark.parametrize("option", BAD_VALUES)
def test_a_bad_value_gets_one_line_that_names_the_option(warpgauge, option):
    tails = [[option, value] for value in ["", " ", "--dry-run", *BAD_VALUES[option]]]
    for tail in [*tails, [option], [option + "=", "softmax"]]:
        assert option in refusal(warpgauge("run", "add", "--sizes", "model", *tail)), tail


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["lst"], "did you mean 'list'?"),
        (["run", "rms_nrom"], "did you mean 'rms_norm'?"),
        (["run", "--dtpye=fp16"], "did you mean '--dtype'?"),
        (["run", "add", "--json"], "--json goes with --dry-run"),
        (["run", ""], "empty"),
        (["run", "memory", "--set", "samples=0"], "--set: samples must be from 1 to"),
        (["run", "memory/latency", "--set", "hint=dam"], "did you mean 'dram'?"),
        (["list", "a\x1b[2J\nb"], r"a\x1b[2J\x0ab"),
        (["devices", "0"], "does not take '0'"),
        (["model", ""], "empty"),
        (["model", "--tokens", "x"], "--tokens"),
        (["report"], "RESULTS"),
        (["report", "."], "holds no results.jsonl"),
        (["report", ".", "--format", "htlm"], "did you mean 'html'?"),
        (["report", ".", "-o", "a.html", "--no-toc"], "--no-toc goes with --format pdf"),
        (["report", ".", "-o", ""], "--output: the value is empty"),
    ],
)
def test_a_mistake_is_named(warpgauge, words, message):
    assert message in refusal(warpgauge(*words))


def test_list_gives_implementations_and_defaults(warpgauge):
    (norm,) = json.loads(output(warpgauge("list", "rms_norm", "--json")))
    assert norm["name"] == "op/rms_norm"
    assert {"cuda", "torch", "torch_compile", "triton"} <= set(norm["impls"])
    assert "eps=1e-06" in output(warpgauge("list"))


def test_list_gives_a_swept_parameter_its_choices_and_no_default(warpgauge):
    (probe,) = json.loads(output(warpgauge("list", "memory/latency", "--json")))
    hint, size = probe["parameters"]
    assert (hint["name"], hint["choices"]) == ("hint", ["ca", "cg", "cs", "dram"])
    assert (size["name"], size["default"], hint["default"]) == ("size_bytes", None, None)


def test_a_dry_run_prints_cases_and_writes_nothing(warpgauge, tmp_path):
    words = ["--dtype", "half", "--shape", "[16, 4096]", "--impl", "cuda", "--out", "out"]
    assert cases(warpgauge, *words, "--", "add") == [
        {
            "benchmark": "op/add",
            "params": {"dtype": "fp16", "shape": [16, 4096]},
            "size_class": "custom",
            "impls": ["cuda"],
        }
    ]
    assert not list(tmp_path.iterdir())


def test_every_benchmark_can_be_planned(warpgauge):
    names = {entry["name"] for entry in json.loads(output(warpgauge("list", "--json")))}
    planned = cases(warpgauge, "all", "--sizes", "all", "--dtype", "all", "--set", "ptx=add.f32")
    assert {case["benchmark"] for case in planned} == names


def test_shapes_come_from_ranges_and_files(warpgauge, tmp_path):
    (tmp_path / "mine.csv").write_text("rows,width\r\n7,9\r\n", encoding="utf-16")
    found = shapes(warpgauge, "add", "--shape", "1..3x8", "--shapes", "mine.csv")
    assert found == [[1, 8], [2, 8], [3, 8], [7, 9]]


def test_a_config_gives_the_same_shapes_to_model_and_to_run(warpgauge, tmp_path):
    (tmp_path / "a,b.json").write_text(json.dumps(CONFIG))
    model = json.loads(output(warpgauge("model", "a,b.json", "--tokens", "1,16", "--json")))
    (family,) = [family for family in model["shapes"] if "op/swi_glu" in family["benchmarks"]]
    assert family["shapes"] == [[1, 192], [16, 192]]
    assert family["shapes"] == shapes(warpgauge, "swi_glu", "--model=a,b.json", "--tokens=1,16")


@pytest.mark.parametrize("preset", ["qwen3-8b", "qwen3-30b-a3b"])
def test_a_shape_that_several_counts_of_tokens_give_is_shown_once(warpgauge, preset):
    families = json.loads(output(warpgauge("model", preset, "--json")))["shapes"]
    for family in families:
        assert len(set(map(tuple, family["shapes"]))) == len(family["shapes"]), family
    for name in ("gemm/gemv", "gemm/gemm"):
        shown = [
            shape for each in families if name in each["benchmarks"] for shape in each["shapes"]
        ]
        assert sorted(shown) == sorted(shapes(warpgauge, name, "--model", preset))


def test_every_preset_can_be_shown(warpgauge):
    for preset in output(warpgauge("model")).split():
        assert "[tokens, hidden]" in output(warpgauge("model", preset))


def test_resume_alone_repeats_the_stored_command_despite_a_torn_line(warpgauge, tmp_path):
    write_run(tmp_path / "out", tail=TORN)
    assert shapes(warpgauge, "--resume", "--out", "out") == [[16, 8]]
    assert shapes(warpgauge, "add", "--shape", "5", "--resume", "--out", "out") == [[5]]


def test_resume_takes_the_newest_results_and_not_the_newest_report(warpgauge, tmp_path):
    write_run(tmp_path / "results/new", "run add --shape 2")
    os.utime(write_run(tmp_path / "results/old", "run add --shape 1"), (0, 0))
    output(warpgauge("report", "results/old"))
    (tmp_path / "results/plots").mkdir()
    assert shapes(warpgauge, "--resume") == [[2]]


@pytest.mark.parametrize("remains", ["", TORN])
def test_resume_passes_over_a_gpu_that_had_barely_started(warpgauge, tmp_path, remains):
    write_run(tmp_path / "out/gpu0", "run add --shape 2 --device all")
    write_run(tmp_path / "out/gpu1").write_text(remains)
    assert shapes(warpgauge, "--resume", "--out", "out") == [[2]]


def test_resume_needs_a_run_unless_it_is_given_cases(warpgauge, tmp_path):
    assert "no run under results/" in refusal(warpgauge("run", "--resume"))
    write_run(tmp_path / "many/one")
    write_run(tmp_path / "torn").write_text(TORN)
    for out in ("absent", "many", "torn"):
        assert (
            refusal(warpgauge("run", "--resume", "--out", out)) == f"--resume: {out} holds no run"
        )
        assert shapes(warpgauge, "add", "--shape", "5", "--resume", "--out", out) == [[5]]


@pytest.mark.parametrize("command", ["list", "run --from-a-later-version"])
def test_resume_never_guesses_at_a_command_that_it_cannot_repeat(warpgauge, tmp_path, command):
    write_run(tmp_path / "out", command)
    assert "the command stored in out" in refusal(warpgauge("run", "--resume", "--out", "out"))
    assert shapes(warpgauge, "add", "--shape", "5", "--resume", "--out", "out") == [[5]]


def test_report_writes_each_format(warpgauge, tmp_path):
    write_run(tmp_path / "out")

    def report(*words):
        return output(warpgauge("report", "out", *words))

    assert report() == ""
    assert (tmp_path / "out/report.html").read_text() == report("-o", "-")
    assert json.loads(report("--format", "json"))["results"][0]["metrics"] == ROW["metrics"]
    (row,) = csv.DictReader(io.StringIO(report("--format", "csv")))
    assert (row["shape"], row["time_us"]) == ("16x8", "12.5")
    report("-o", "new/a.md")
    report("-o", "new", "--format", "md")
    for name in ("a.md", "report.md"):
        assert (tmp_path / "new" / name).read_text() == report("--format", "md")


def test_report_takes_a_run_that_measured_nothing(warpgauge, tmp_path):
    write_run(tmp_path / "out", rows=())
    assert "Made up" in output(warpgauge("report", "out", "--format", "md"))


def test_report_warns_of_a_torn_line_and_refuses_a_newer_format(warpgauge, tmp_path):
    write_run(tmp_path / "torn", tail=TORN)
    done = warpgauge("report", "torn", "--format", "json")
    assert len(json.loads(output(done))["results"]) == 1
    assert "results.jsonl:3" in done.stderr
    write_run(tmp_path / "newer", format=2)
    assert "format 2" in refusal(warpgauge("report", "newer"))


def test_report_never_replaces_results(warpgauge, tmp_path):
    path = write_run(tmp_path / "out")
    before = path.read_text()
    (tmp_path / "link.json").symlink_to(path)
    for target in (path, "link.json"):
        assert "never replaces" in refusal(warpgauge("report", "out", "-o", target))
    assert path.read_text() == before


def test_a_full_disk_is_a_clear_error_that_keeps_the_old_report(warpgauge, tmp_path):
    write_run(tmp_path / "out")
    (tmp_path / "out/report.html").write_text("old")
    done = warpgauge(
        "report", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert refusal(done, 1).startswith("cannot write 'out/report.html'")
    assert (tmp_path / "out/report.html").read_text() == "old"
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_an_unwritable_folder_is_a_clear_error(warpgauge, tmp_path):
    write_run(tmp_path / "out")
    (tmp_path / "file").touch()
    assert "cannot write 'file/a.md'" in refusal(warpgauge("report", "out", "-o", "file/a.md"))


def test_a_full_stdout_is_a_clear_error(warpgauge):
    with Path("/dev/full").open("w") as full:
        command = [warpgauge.program, "list"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert "cannot write to stdout" in done.stderr
