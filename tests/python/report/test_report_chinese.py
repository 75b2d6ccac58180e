"""--lang zh, and that nothing lacks its translation."""

import ast
import html
import json
import re
from pathlib import Path
from string import Formatter

import pytest
from every_section import failed, kernel, write_results

ROOT = Path(__file__).parents[3]
LITERAL = r'((?:"(?:[^"\\\n]|\\.)*"\s*)+)'

# Units, products, and the names in formulas and options are the same in Chinese.
UNTRANSLATED = """
    warpgauge PyTorch Triton cuBLASLt cuSOLVER torch torch_compile naive MHz KiB MiB GiB TiB GPU
    GPC SASS DRAM TLB ECC PCI PCIe UUID CUDA NUMA PDL FMA GEMM FLOP GFLOP TFLOP GOP TOP alpha beta
    NxN NxNxN MxNxK timeout across settings allow missing Python gesvdr zartbot
    micro_arch MIT SVG cuDNN FlashAttention FlashInfer XQA DeepGEMM Liger GGUF Hopper Blackwell
    DeepSeek Qwen qkv gate_up down Xid sgl deep fwd
""".split()  # noqa: SIM905


def translations(name):
    return json.loads((ROOT / f"data/report/zh/{name}.json").read_text())


def literals(pattern, folder):
    """The strings of C++ that stand where `pattern` has LITERAL."""
    sources = [path for path in (ROOT / folder).rglob("*.*") if path.is_file()]
    found = {
        "".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', parts))
        for path in sources
        for parts in re.findall(pattern, path.read_text())
    }
    assert found
    return found


def test_every_phrase_of_the_reports_is_translated():
    phrases = literals(rf"\btr\(\s*{LITERAL}", "src/report")
    nouns = literals(rf"\b(?:format_count|name_or_count)\([^;\"]*?,\s*{LITERAL}\)", "src/report")
    assert (phrases | {f"{{}} {noun}s" for noun in nouns}) - set(translations("text")) == set()


def test_every_fixed_note_of_a_benchmark_is_translated():
    notes = literals(rf"\bnotes(?:\.\w+_back\(| = \{{)\s*{LITERAL}[)}}]", "src")
    assert notes - set(translations("recorded")) == set()


def test_every_fixed_rule_of_a_peer_is_translated():
    rules = {
        node.args[1].value
        for path in (ROOT / "python/warpgauge/_peers").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) == "demand"
        and isinstance(node.args[1], ast.Constant)
    }
    assert rules
    assert rules - set(translations("recorded")) == set()


@pytest.mark.parametrize("name", ["text", "recorded"])
def test_a_translation_fills_the_gaps_of_its_english(name):
    def gaps(text):
        fields = [(key, spec) for _, key, spec, _ in Formatter().parse(text) if key is not None]
        return sorted((int(key or place), spec) for place, (key, spec) in enumerate(fields))

    for english, chinese in translations(name).items():
        assert gaps(chinese) == gaps(english), english


def words_in(text):
    return set(re.findall(r"(?<![\w.])[A-Za-z_]{3,}(?![\w])", text, flags=re.ASCII))


def english_in(warpgauge, sources, *command):
    """What a page says in English, apart from the names and code that its results hold."""
    known = set(UNTRANSLATED) | words_in(" ".join(sources))
    for source in sources:
        data = json.loads(warpgauge("report", source, "--format", "json").stdout)
        for run in data["runs"]:
            known |= words_in(json.dumps([*run["device"].values(), *run["software"], run["id"]]))
            known |= words_in(json.dumps([run["command"], run["commit"]]))
        for row in data["results"]:
            names = [row.get(key, "") for key in ("benchmark", "impl", "sass", "timing")]
            names += [*row["params"].values(), *row.get("settings", {}).values()]
            names += [origin["dims"] for origin in row.get("origins", [])]
            names += [note.partition(":")[2] for note in row["notes"] if "timed as:" in note]
            known |= words_in(json.dumps(names))
    done = warpgauge(*command, *sources, "--lang", "zh", "-o", "-")
    assert done.returncode in (0, 1), done.stderr
    assert '<html lang="zh-Hans">' in done.stdout
    page = re.sub(r"<(style|script)>.*?</\1>", "", done.stdout, flags=re.DOTALL)
    text = html.unescape(re.sub(r"<[^>]*>", "\n", page))
    # A command, and a parameter as --set takes it, are for typing.
    return words_in(re.sub(r"\w+=(?:off\b)?|warpgauge run .*", " ", text, flags=re.ASCII)) - known


@pytest.mark.parametrize("reference", ["ref:h100", "ref:h200", "ref:sm120"])
def test_a_recorded_card_has_no_english_left(warpgauge, reference):
    assert english_in(warpgauge, [reference], "report") == set()


@pytest.mark.parametrize("view", [[], *(["--by", by] for by in ("operator", "summary", "model"))])
def test_no_section_or_view_has_english_left(warpgauge, tmp_path, view):
    write_results(tmp_path / "a.jsonl")
    assert english_in(warpgauge, ["a.jsonl"], "report", *view) == set()


@pytest.mark.parametrize("sides", [["a.jsonl", "b.jsonl"], ["ref:h100", "ref:h200"]])
@pytest.mark.parametrize("gate", ["5%", "9999%"])
def test_a_comparison_has_no_english_left(warpgauge, tmp_path, sides, gate):
    other = ("op/mul", {"shape": [4]}, "cuda")
    write_results(tmp_path / "a.jsonl", more=[kernel(*other, 5)])
    write_results(tmp_path / "b.jsonl", 1.2, [kernel(*other, 5, settings={"pdl": False})])
    assert english_in(warpgauge, sides, "compare", "--fail-on-regression", gate) == set()


def test_a_reason_without_a_translation_is_kept_and_is_noticed(warpgauge, tmp_path):
    write_results(tmp_path / "a.jsonl", more=[failed("op/mul", {}, "cuda", "crashed", "odd {} %s")])
    assert english_in(warpgauge, ["a.jsonl"], "report") == {"odd"}


def test_a_finding_keeps_its_figures_and_a_users_name_stays(warpgauge, tmp_path):
    origins = [{"model": "Summary", "dims": []}]
    write_results(tmp_path / "a.jsonl", more=[kernel("op/mul", {}, "time", 5, origins=origins)])
    page = warpgauge("report", "a.jsonl", "--lang", "zh_CN.UTF-8", "--format", "md").stdout
    assert "约 16 KiB 以内为 30 周期" in page
    assert "Summary | time |" in page


@pytest.mark.parametrize("format_name", ["csv", "json"])
def test_formats_for_programs_do_not_change(warpgauge, format_name):
    command = ("compare", "ref:h100", "ref:h200", "--format", format_name)
    done = warpgauge(*command, "--lang", "zh")
    assert done.stdout == warpgauge(*command).stdout
    assert "the same in every language" in done.stderr


def test_another_language_is_refused(warpgauge):
    done = warpgauge("report", "ref:h100", "--lang", "zh-TW")
    assert done.returncode == 2
    assert "the languages are en and zh" in done.stderr
