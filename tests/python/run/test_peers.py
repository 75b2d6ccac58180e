"""The libraries that are peers, each described by one file."""

import json
import subprocess
import sys

import pytest
import torch
from host_check import check_library

import warpgauge as wg
from warpgauge._peers import demand, peer_host, prepared_by, with_candidates
from warpgauge._peers.libraries import libraries
from warpgauge._peers.peer_host import LibraryRunner, runner_for

PAIRS = [
    (impl, entry["name"])
    for entry in wg.catalogue()
    for impl in entry["impls"]
    if impl in libraries()
]
OF_LIGER = [benchmark for impl, benchmark in PAIRS if impl == "liger"]
needs_liger = pytest.mark.skipif(not libraries()["liger"].is_installed, reason="needs Liger")


def test_the_planner_and_the_worker_know_the_same_peers():
    assert {impl for impl, _ in PAIRS} == set(libraries())


@pytest.mark.parametrize("name", sorted(set(libraries()) - {"torch_compile"}))
def test_a_peer_has_a_function_for_each_benchmark_that_it_lists(name):
    for benchmark in (benchmark for impl, benchmark in PAIRS if impl == name):
        assert callable(libraries()[name].function_for(benchmark))


def test_a_name_that_no_descriptor_has_is_an_error(warpgauge):
    with pytest.raises(wg.UsageError, match="no peer is named 'spark'"):
        runner_for("spark", "", wg.Case("neg", dtype="fp32", shape=[4]).description)
    done = warpgauge("run", "neg", "--impl", "spark", "--dry-run")
    assert (done.returncode, "spark" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("alias", "name"), [("PyTorch", "torch"), ("torch.compile", "torch_compile")]
)
def test_a_peer_may_have_other_names(warpgauge, alias, name):
    done = warpgauge("run", "neg", "--shape", "8", "--impl", alias, "--dry-run", "--json")
    assert json.loads(done.stdout)["impls"] == [name]


@needs_liger
@pytest.mark.parametrize("benchmark", [name for name in OF_LIGER if "norm" not in name])
def test_ligers_functions_are_right(benchmark):
    """The norms call libdevice, which Triton's interpreter lacks, so only a run checks them."""
    params = {
        "op/rotary_embedding": {"shape": [5, 4, 16], "kv_heads": 2, "max_positions": 64},
        "op/embedding": {"shape": [5, 48], "vocab": 20},
    }.get(benchmark, {"shape": [5, 48]})
    device = "cuda" if torch.cuda.is_available() else "cpu"
    check_library("liger", benchmark, device, dtype="fp32", **params)


@pytest.mark.gpu
@needs_liger
def test_liger_is_checked_and_timed(warpgauge):
    words = ["--impl", "liger", "--dtype", "bf16", "--model", "qwen3-8b", "--tokens", "512"]
    done = warpgauge("run", *OF_LIGER, *words, "--sample", "1", "--out", "out")
    rows = [row for row in warpgauge.rows() if row["impl"] == "liger"]
    assert {r["benchmark"]: r.get("reason") for r in rows} == dict.fromkeys(OF_LIGER), done.stderr
    assert "liger" in warpgauge.rows(kind="run")[0]["software"]


def test_a_preparation_runs_again_into_the_same_memory_for_each_set():
    @prepared_by(lambda b: {"doubled": 2 * b})
    def add(a, prepared):
        return a + prepared["doubled"] / 2

    runner = LibraryRunner(add, wg.Case("add", dtype="fp32", shape=[8]).description)
    sets = [[torch.randn(8), torch.randn(8)] for _ in range(2)]
    for inputs in sets:
        runner.prepare_for(inputs)
    runner.bind(sets)
    sets[1][1].normal_()
    runner.prepare_for(sets[1])
    runner.enqueue(2)
    for (a, b), y in zip(sets, runner.returned, strict=True):
        assert torch.equal(y, a + b)


def test_a_preparation_may_not_swap_a_plan_that_a_graph_has_seen():
    kept = prepared_by(lambda prepared: prepared or object())(lambda x: x)
    swapped = prepared_by(lambda x: object())(lambda x: x)
    case, inputs = wg.Case("abs", dtype="fp32", shape=[8]).description, [torch.randn(8)]
    runners = [LibraryRunner(function, case) for function in (kept, swapped)]
    for runner in [*runners, runners[0]]:
        runner.prepare_for(inputs)
    with pytest.raises(TypeError, match="must update the object in place"):
        runners[1].prepare_for(inputs)


def test_the_fastest_candidate_that_takes_the_case_is_kept(monkeypatch):
    clock = []

    def taking(time_ms):
        def function(x):
            demand(time_ms, "not this case")
            clock.append(time_ms(len(runner.inputs)))
            return x + clock[-1]

        return function

    def time_in_graph_ms(enqueue):
        enqueue()
        return clock[-1]

    monkeypatch.setattr(peer_host, "time_in_graph_ms", time_in_graph_ms)
    function = with_candidates(taking(None), taking(lambda sets: sets))(taking(lambda _: 2))
    runner = LibraryRunner(function, wg.Case("abs", dtype="fp32", shape=[1]).description)
    for sets, chosen in (1, 1), (3, 2), (1, 2):
        runner.bind([[torch.zeros(1)]] * sets)
        runner.enqueue(1)
        assert runner.returned[0] == chosen


@pytest.fixture
def other_build(tmp_path, monkeypatch):
    """FlashAttention-3 under a third party's name. Importing it, or PyTorch, fails."""
    site = tmp_path / "site"
    (site / "fa3_fwd-9.9.dist-info").mkdir(parents=True)
    (site / "fa3_fwd-9.9.dist-info/METADATA").write_text("Name: fa3_fwd\nVersion: 9.9\n")
    for name in "fa3_fwd_interface.py", "torch.py":
        (site / name).write_text("raise SystemExit('imported')")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    monkeypatch.setenv("PYTHONPATH", str(site))
    return ["--python", str(tmp_path / "env")]


def test_list_says_which_libraries_were_found_and_imports_none(warpgauge, other_build):
    text = " ".join(warpgauge("list", "attention", *other_build).stdout.split())
    assert "flash3 FlashAttention-3 fa3-fwd 9.9" in text
    assert "flashinfer FlashInfer not found; pip install flashinfer-python" in text
    assert "Liger" not in text
    (entry,) = json.loads(warpgauge("list", "attention/decode", "--json", *other_build).stdout)
    found = {each["impl"]: (each["found"], each.get("version")) for each in entry["libraries"]}
    assert (found["flash3"], found["flashinfer"]) == ((True, "9.9"), (False, None))


def test_a_run_records_the_version_of_cudnn_itself():
    major, minor, patch = map(int, libraries()["cudnn"].versions()["cudnn"].split("."))
    assert major * 10_000 + minor * 100 + patch == torch.backends.cudnn.version()
