"""A model's steps in each format of a report, and in a comparison. Every figure is made up."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from synthetic_steps import write_config, write_steps
from test_report_chinese import english_in

from devtools.host import ROOT

ONE = "--model qwen3-8b"
SWEEP = "--model qwen3-8b --batch 1,8,32 --context 1024..32768 --prefill 4096"
TOO_LARGE = "--model llama-3.1-70b --on ref:h100"


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def steps(warpgauge, *words):
    return json.loads(output(warpgauge("report", *words, "--format", "json")))["steps"]


def markdown(warpgauge, *words):
    return output(warpgauge("report", *words, "--format", "md"))


def with_wrong_qkv(rows):
    wrong = {"status": "wrong", "reason": "it differs", "metrics": {}, "samples": []}
    return [
        row | wrong if (row["steps"][0].get("part"), row["impl"]) == ("qkv", "cuda") else row
        for row in rows
    ]


def test_the_totals_follow_from_the_rows(warpgauge):
    rows = write_steps(warpgauge, "a", ONE)
    ours = [row for row in rows if row["impl"] == "cuda" and "part" in row["steps"][0]]
    floors = {use["part"]: use["calls"] * use["floor_us"] for row in ours for use in row["steps"]}
    floor_us = sum(floors.values())
    (step,) = steps(warpgauge, "a")
    assert step["floor"]["tokens_per_s"] == pytest.approx(1e6 / floor_us)
    assert step["sum"]["time_us"] == pytest.approx(1.25 * floor_us)
    assert step["whole"]["fused"]["percent_of_ceiling"] == pytest.approx(100 / 1.1)
    assert step["most_to_gain"] == sorted(floors, key=floors.get, reverse=True)[:3]
    assert [kernel["part"] for kernel in step["kernels"]][:3] == ["embedding", "norm", "qkv"]
    assert {kernel["best_peer"] for kernel in step["kernels"]} == {"torch", "cudnn"}
    page = markdown(warpgauge, "a")
    assert f"{1e6 / floor_us / 1.1:.0f} tokens/s" in page
    assert "16.4 GB of weights + 151 MB of KV cache" in page


def test_a_prefill_counts_all_its_tokens(warpgauge):
    write_steps(warpgauge, "a", f"{ONE} --prefill 512 --batch 2")
    total = steps(warpgauge, "a")[0]["whole"]["cuda"]
    assert total["tokens_per_s"] == pytest.approx(1024e6 / total["time_us"])


def test_a_part_that_is_not_ok_gives_no_sum(warpgauge):
    write_steps(warpgauge, "a", ONE, change=with_wrong_qkv)
    (step,) = steps(warpgauge, "a")
    assert step["sum"]["time_us"] is None
    assert step["whole"]["fused"]["percent_of_ceiling"] == pytest.approx(100 / 1.1)
    assert "No sum, since qkv is not ok: wrong" in markdown(warpgauge, "a")


def test_results_that_lack_a_part_give_no_floor(warpgauge):
    write_steps(warpgauge, "a", ONE)
    (step,) = steps(warpgauge, "a", "--only", "gemm/gemm,step/decode")
    assert (step["floor"]["time_us"], step["sum"]["time_us"]) == (None, None)
    assert step["whole"]["torch"]["tokens_per_s"] > 0
    assert step["most_to_gain"] == []
    assert "these results lack" in markdown(warpgauge, "a", "--only", "gemm/gemm")


def test_a_whole_steps_table_is_in_tokens_a_second_in_both_languages(warpgauge):
    def with_rates(rows):
        for row in rows:
            if row["benchmark"] == "step/decode":
                row["metrics"]["tokens_per_s"] = 1e6 / row["metrics"]["time_us"]
        return rows

    write_steps(warpgauge, "a", ONE, change=with_rates)
    for language, words in [("en", ["| tokens/s |", " on"]), ("zh", ["| 词元/秒 |", " 开"])]:
        page = markdown(warpgauge, "a", "--lang", language)
        table = page.partition("### step/decode")[2].partition("\n#")[0]
        assert [each for each in words if each not in table] == []


def test_a_page_of_a_whole_step_keeps_its_kernels(warpgauge):
    write_steps(warpgauge, "a", ONE)
    page = markdown(warpgauge, "a", "--only", "step")
    assert "| sum of our kernels |" in page
    assert "**Most to gain**: gate_up" in page.replace("\\", "")


def test_fewer_layers_are_extrapolated_and_labelled(warpgauge):
    rows = write_steps(warpgauge, "a", TOO_LARGE)
    (step,) = steps(warpgauge, "a")
    torch = step["whole"]["torch"]
    assert torch["extrapolated"]
    assert torch["time_us"] == pytest.approx(2.2 * step["floor"]["time_us"])
    assert torch["time_us"] > 2 * rows[-1]["metrics"]["time_us"]
    page = markdown(warpgauge, "a")
    assert f"room to check {step['layers_run']} of the 80 layers" in page
    assert "run by torch, extrapolated" in page


@pytest.mark.parametrize("options", ["-o b.csv", "-o b.json", "-o b.json --anonymous"])
def test_steps_survive_the_formats_for_programs(warpgauge, options):
    write_steps(warpgauge, "a", SWEEP)
    output(warpgauge("report", "a", *options.split()))
    before = steps(warpgauge, "a")
    assert len(before) == 21
    assert steps(warpgauge, options.split()[1]) == before


def test_a_recorded_reference_keeps_its_steps(warpgauge, tmp_path):
    write_steps(warpgauge, "a", ONE)
    command = [sys.executable, ROOT / "tools/record-reference", "card", tmp_path / "a"]
    subprocess.run([*command, "--into", tmp_path, "--program", warpgauge.program], check=True)
    assert steps(warpgauge, "card.jsonl") == [steps(warpgauge, "a")[0] | {"run": "ref:card/1"}]
    assert "Most to gain" in markdown(warpgauge, "card.jsonl")


def test_a_damaged_step_is_refused_by_its_key(warpgauge):
    def damage(rows):
        return [rows[0] | {"steps": [rows[0]["steps"][0] | {"calls": -1}]}]

    write_steps(warpgauge, "a", ONE, change=damage)
    assert "key 'steps': key 'calls' must be at least 0" in warpgauge("report", "a").stderr


def test_markdown_has_the_pictures(warpgauge, tmp_path):
    write_steps(warpgauge, "a", SWEEP)
    output(warpgauge("report", "a", "-o", "r.md"))
    pictures = [
        " ".join(ElementTree.parse(path).getroot().itertext())
        for path in (tmp_path / "r-charts").glob("*qwen*.svg")
    ]
    assert sum("above the floor" in text for text in pictures) == 4
    assert sum("sum of our kernels" in text for text in pictures) == 5


def test_a_comparison_sets_the_steps_side_by_side(warpgauge):
    write_steps(warpgauge, "a", SWEEP, slowdown=1.5)
    write_steps(warpgauge, "b", ONE)
    (a_rate, b_rate) = (
        steps(warpgauge, side)[0]["whole"]["fused"]["tokens_per_s"] for side in "ab"
    )
    lines = output(warpgauge("compare", "a", "b")).splitlines()
    (line,) = [each for each in lines if each.strip().startswith("batch ")]
    assert line.split()[4:7] == [f"{a_rate:.0f}", f"{b_rate:.0f}", "1.50\N{MULTIPLICATION SIGN}"]
    assert (
        output(warpgauge("compare", "a", "b", "-o", "-", "--format", "html")).count(
            '<figure class="breakdown">'
        )
        == 2
    )
    assert "Qwen3-8B" not in output(warpgauge("compare", "a", "b", "--only", "argmax"))


def test_two_models_of_one_name_are_not_compared(warpgauge):
    for side, layers in (("a", 2), ("b", 2), ("c", 4)):
        write_config(warpgauge, num_hidden_layers=layers)
        write_steps(warpgauge, side, "--model m.json")
    assert "m: decode" in output(warpgauge("compare", "a", "b"))
    assert "m: decode" not in output(warpgauge("compare", "a", "c"))


def test_a_step_that_was_not_run_whole_claims_no_extrapolation(warpgauge):
    write_steps(warpgauge, "a", f"{TOO_LARGE} --impl cublas")
    text = markdown(warpgauge, "a")
    assert "sum of our kernels" in text
    assert "extrapolated" not in text


@pytest.mark.parametrize(
    "options",
    [
        SWEEP,
        f"{TOO_LARGE} --context 1024,2048,4096",
        "--model gemma-2-9b --weights fp8 --tp 2 --prefill 8192 --batch 2",
        "--model qwen3-30b-a3b",
        "--model qwen3-8b --weights q4_k",
        "--model gpt-oss-20b",
    ],
)
def test_no_english_is_left_in_chinese(warpgauge, options):
    write_steps(warpgauge, "a", options, change=with_wrong_qkv if "30b" in options else list)
    write_steps(warpgauge, "b", options, slowdown=1.2)
    names = {"Llama", "Gemma", "gpt", "oss", "gpt_oss", "GELU", "argmax", "differs"}
    assert english_in(warpgauge, ["a"], "report") - names == set()
    assert english_in(warpgauge, ["a", "b"], "compare") - names == set()
