"""What `fleet` holds a card against besides its neighbours. Every figure is made up."""

import json

import pytest

H100 = {"name": "NVIDIA H100 80GB HBM3", "sms": 132, "l2_bytes": 50 << 20}
A100 = {"name": "NVIDIA A100-SXM4-80GB", "sms": 108, "l2_bytes": 40 << 20}
UNKNOWN = {"name": "Made up", "sms": 4}
TODAY = "2030-07-01T12:00:00Z"


def reading(benchmark, params, primary, value, samples=None):
    row = {"type": "result", "benchmark": benchmark, "impl": "cuda", "params": params}
    row |= {"status": "ok", "timing": "steady", "metrics": {primary: value, "read_bytes": 4e9}}
    better = "lower" if primary == "time_us" else "higher"
    return row | {"primary": primary, "better": better, "samples": samples or [value] * 5}


def dram(gbs, samples=None):
    return reading("memory/dram", {"mix": "read"}, "bandwidth_gbs", gbs, samples)


def fma(gflops):
    return reading("instruction/fma", {"dtype": "fp32"}, "gflops", gflops)


@pytest.fixture
def card(tmp_path):
    """Adds a run to the results of a card, which is alone on its host unless `host` is given."""
    ids = iter(range(1000))

    def add(number, *rows, device=H100, started=TODAY, verdict=None, words=(), **where):
        host, uuid, name = where.get("host", f"node{number}"), f"GPU-{number}", f"r{next(ids)}"
        run = {"type": "run", "format": 1, "id": name, "started": started, "host": host}
        run["command"] = ["warpgauge", "check" if verdict else "run", *words]
        run["device"] = device | {"uuid": uuid}
        lines = [run, *(row | {"run": name} for row in rows)]
        if verdict:
            check = {"type": "check", "run": name, "verdict": verdict}
            lines.append(check | {"host_gpus": where.get("host_gpus", 0)})
        path = tmp_path / where.get("folder", f"fleet/{host}/{uuid}") / "results.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as stream:
            stream.writelines(json.dumps(line) + "\n" for line in lines)
        return path

    return add


@pytest.fixture
def assess(warpgauge):
    def run(*words, source="fleet"):
        done = warpgauge("fleet", source, "--json", *words)
        assert done.stdout, done.stderr
        return json.loads(done.stdout) | {"code": done.returncode}

    return run


@pytest.mark.parametrize(
    ("device", "good", "slow", "source"),
    [
        (H100, dram(3180), dram(2700), "ref:h100"),
        (H100, fma(65e3), fma(45e3), "ref:h100"),
        (A100, dram(1800), dram(900), "the datasheet"),
        (A100, fma(19e3), fma(8e3), "the datasheet"),
    ],
)
@pytest.mark.parametrize(("good_cards", "slow_cards"), [(0, 1), (1, 1), (1, 8)])
def test_a_slow_card_fails_whatever_the_others_do(
    card, assess, device, good, slow, source, good_cards, slow_cards
):
    for number in range(good_cards + slow_cards):
        card(number, slow if number < slow_cards else good, device=device)
    fleet = assess()
    assert (fleet["code"], fleet["drain"]) == (1, [f"node{n}" for n in range(slow_cards)])
    assert all(f"of {source} (under" in gpu["reason"] for gpu in fleet["not_passed"])


def test_a_check_that_passed_does_not_excuse_its_rates(card, assess):
    card(0, dram(1600), verdict="pass")
    assert assess()["drain"] == ["node0"]


def test_a_sites_own_reference_and_thresholds_are_respected(card, assess):
    card(9, dram(2500), verdict="pass", words=["--set", "dram_fail=50%"], folder="good")
    card(0, dram(2490))
    card(1, dram(2510), verdict="pass", words=["--reference", "good"])
    assert assess()["drain"] == ["node0"]
    assert assess("--reference", "good")["code"] == 0
    assert assess("--set", "dram_fail=70%")["verdict"] == "warn"
    assert assess("--set", "dram_fail=80%")["drain"] == ["node0", "node1"]


def test_rates_that_do_not_measure_the_card_are_not_held_against_it(card, assess):
    small = dram(900) | {"metrics": {"bandwidth_gbs": 900, "read_bytes": 1e6}}
    card(0, small)
    assert assess()["code"] == 0
    card(1, dram(900) | {"notes": ["the GPU was busy"]})
    assert (assess()["code"], assess()["drain"]) == (3, [])


@pytest.mark.parametrize("times", [[200, 100], [200, 200, 200, 100], [200] * 7 + [100] * 3])
def test_without_a_reference_the_best_cards_are_the_measure(card, assess, times):
    for number, time_us in enumerate(times):
        card(number, reading("op/add", {}, "time_us", time_us), device=UNKNOWN)
    assert assess()["drain"] == [f"node{n}" for n in range(times.count(200))]


@pytest.mark.parametrize("samples", [[900] * 4 + [1000], [500] * 3 + [1000] * 2])
def test_good_samples_save_no_card(card, assess, samples):
    for number in range(1, 6):
        card(number, dram(1000 + number), device=UNKNOWN)
    card(0, dram(samples[0], samples), device=UNKNOWN)
    assert assess()["drain"] == ["node0"]


def test_autotuning_and_an_index_make_no_outlier(card, assess):
    for number in range(5):
        tuned = reading("op/add", {}, "time_us", 80 if number else 150) | {"impl": "torch_compile"}
        card(number, dram(3190), tuned, reading("device/gpc_map", {}, "gpc", 7 if number else 1))
    assert assess()["code"] == 0


def test_stale_results_are_named_and_are_no_pass(card, assess, warpgauge):
    card(0, dram(3190), verdict="pass")
    card(1, dram(3190), verdict="pass", started="2030-06-30T13:00:00Z")
    card(2, dram(3190), verdict="pass", started="2030-06-28T12:00:00Z")
    card(2)  # A run that measured nothing.
    fleet = assess()
    assert (fleet["code"], fleet["drain"], fleet["newest"]) == (3, [], TODAY)
    assert [(gpu["host"], gpu["started"][:10]) for gpu in fleet["stale"]] == [
        ("node2", "2030-06-28")
    ]
    assert "Hosts with stale results: node2" in warpgauge("fleet", "fleet").stdout
    assert assess("--max-age", "100h")["code"] == 0


def test_an_old_failure_drains_its_host_until_that_reports_without_the_card(card, assess):
    card(0, dram(3190), verdict="fail", started="2030-01-01T00:00:00Z")
    card(1, dram(3190), verdict="pass")
    assert assess()["drain"] == ["node0"]
    card(2, dram(3190), verdict="pass", host="node0")
    assert (assess()["code"], assess()["drain"]) == (3, [])


def test_only_a_check_that_tested_the_card_clears_its_failure(card, assess):
    card(0, dram(3190), verdict="fail")
    card(0, verdict="untested")
    assert assess()["drain"] == ["node0"]
    card(0, dram(3190), verdict="pass")
    assert assess()["code"] == 0


def test_cards_in_one_file_stay_apart(card, assess):
    card(0, dram(3190), verdict="fail", folder="fleet")
    path = card(1, dram(3190), verdict="pass", folder="fleet")
    card(1, dram(3190), verdict="pass")
    for source in ("fleet", path):
        fleet = assess(source=source)
        assert (fleet["gpus"], fleet["drain"]) == (2, ["node0"])


def test_a_gpu_that_no_rank_took_is_noticed(card, assess):
    card(0, dram(3190), verdict="pass", host_gpus=2)
    fleet = assess()
    assert (fleet["code"], fleet["short_hosts"]) == (3, [{"host": "node0", "gpus": 1, "usual": 2}])


def test_a_failed_check_is_no_reference(card, warpgauge):
    card(0, dram(3190), verdict="pass")
    card(1, dram(3190), verdict="fail")
    for words in (["check"], ["fleet", "fleet"]):
        done = warpgauge(*words, "--reference", "fleet")
        assert (done.returncode, done.stdout) == (2, "")
        assert "a failed check is no reference" in done.stderr


def test_every_command_finds_the_same_results_and_names_what_it_skips(card, warpgauge):
    top = card(0, dram(3190), folder="all")
    card(1, dram(3190), verdict="fail", folder="all/week/job/step/node1/GPU-1")
    card(2, dram(3190), folder="base")
    (top.parent / "renamed.jsonl").write_text(top.read_text())
    for words, code, verdict in [
        (["report", "all", "--format", "md"], 0, "the health check failed"),
        (["compare", "base", "all", "--fail-on-regression", "5%"], 1, "a health check failed in B"),
        (["fleet", "all"], 1, "Hosts to drain: node1"),
    ]:
        done = warpgauge(*words)
        assert done.returncode == code
        assert verdict in done.stdout
        assert "renamed.jsonl: skipped" in done.stdout + done.stderr


def test_a_check_that_was_cut_short_is_never_taken_for_a_pass(card, warpgauge):
    path = card(0, dram(3190), verdict="fail")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    page = warpgauge("report", "fleet", "--format", "md").stdout
    assert "left no verdict" in page
    assert "Nothing is off" not in page
    card(0, dram(3190), verdict="pass", folder="base")
    for words, code in [
        (["compare", "base", "fleet", "--fail-on-regression", "5%"], 2),
        (["check", "--reference", "fleet"], 2),
        (["fleet", "fleet"], 3),
    ]:
        done = warpgauge(*words)
        assert done.returncode == code
        assert "left no verdict" in done.stdout + done.stderr


@pytest.mark.parametrize("report", ["fleet.csv", "fleet.json"])
@pytest.mark.parametrize(
    ("verdict", "code"), [("pass", 0), ("warn", 0), ("untested", 3), ("fail", 1), (None, 3)]
)
def test_a_report_of_a_fleet_has_its_verdicts(card, assess, warpgauge, report, verdict, code):
    card(0, dram(3190), verdict="pass")
    path = card(1, dram(3190), verdict=verdict or "fail")
    if verdict is None:
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert warpgauge("report", "fleet", "-o", report).returncode == 0
    fleet = assess(source=report)
    assert fleet["code"] == code
    assert fleet == assess()
