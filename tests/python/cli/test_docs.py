"""The manual's links lead somewhere, and its commands work, with every GPU hidden."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import synthetic_fleet
from test_cli import CONFIG, hidden_gpus

from devtools.host import ROOT, run
from devtools.reference_page import HelpLayoutError, reference_page
from devtools.toolchain import find_chinese_font, find_chromium, find_weasyprint

pytestmark = pytest.mark.usefixtures(hidden_gpus.__name__)

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
CODE_BLOCK = re.compile(r"^```.*?^```|^    [^\n]*", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^    (?:build/bin/)?warpgauge (.*)", re.MULTILINE)
COMMANDS = sorted(
    {
        shlex.join(shlex.split(re.split(r" [|>] ", line)[0], comments=True))
        for page in PAGES
        if page.name != "extending.md"  # It runs what its reader has yet to write.
        for line in COMMAND.findall(page.read_text())
    }
)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `run` command\n[a](#the-run-command) [b](a.md#run) [c](b.md)\n")
    assert broken_links(page) == ["a.md#run", "b.md"]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_reference_is_up_to_date(warpgauge):
    try:
        page = reference_page(warpgauge.program)
    except HelpLayoutError as error:
        pytest.skip(str(error))
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == page, "run `make docs`"


def test_the_reference_has_every_operator_and_the_options_with_long_names():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    operators = re.findall(r"^\*\*`op/(\w+)`", page, re.MULTILINE)
    assert "rms_norm" in operators
    assert [name for name in [*operators, "moe"] if f"| `{name}(" not in page] == []
    assert "| `--fail-on-regression PERCENT` | Exit with 1 " in page
    assert "| `--by operator\\|summary\\|model` | " in page


def test_each_command_that_needs_no_gpu_is_shown():
    shown = {command.split()[0] for command in COMMANDS}
    assert {"run", "report", "compare", "model", "fleet", "step"} <= shown


def test_the_step_in_the_manual_is_that_of_the_recording(warpgauge):
    block = re.search(r"^```\n(.*?)^```", (ROOT / "docs/step.md").read_text(), re.M | re.S)[1]
    warpgauge("report", "ref:h200", "--only", "step", "-o", "step.md")
    recorded = (warpgauge.folder / "step.md").read_text(encoding="utf-8").splitlines()
    timed = [re.split(r"  +", line.strip()) for line in block.splitlines() if "s  " in line]
    assert len(timed) > 10
    for cells in timed:
        assert any(all(cell in line for cell in cells) for line in recorded), cells


def test_the_charts_in_the_manual_are_those_of_the_references(warpgauge, tmp_path):
    if find_chromium() is None:
        pytest.skip("needs Chromium: `tools/setup browser`")
    drawn = tmp_path / "images"
    drawn.mkdir()
    build = Path(warpgauge.program).parents[1]
    run(ROOT / "tools/draw-pictures", "--into", drawn, "--build-dir", build)
    shown = sorted((ROOT / "docs/images").iterdir())
    assert sorted(path.name for path in drawn.iterdir()) == [path.name for path in shown]
    for chart in drawn.glob("*.svg"):
        is_current = chart.read_bytes() == (ROOT / "docs/images" / chart.name).read_bytes()
        assert is_current, "run `tools/draw-pictures`"


@pytest.fixture
def readers_files(tmp_path):
    """What the commands take for granted: a reader's results, models, problems and fleet."""

    def place(source, *names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / source, tmp_path / name)

    for label in ("before", "after", "mine", "qwen"):
        place("tests/python/results/stored/503f9d8.jsonl", f"results/{label}/results.jsonl")
    for label in ("main", "branch"):  # The stored file has a failed health check, so fails a gate.
        place("data/references/h200.jsonl", f"results/{label}/results.jsonl")
    place("tests/python/results/stored/503f9d8.csv", "all.csv")
    place("docs/cli.md", "notes.md")
    place("tests/models/fixtures/mixed-header.gguf", "model.gguf", "models/Qwen3-8B-Q4_K_M.gguf")
    place("examples/problem/gate.py", "KernelBench/level2/gate.py")
    place("examples/problem/gate_triton.py", "my_solutions/gate_triton.py")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "models/Phi-3-mini").mkdir()
    for name in ("config.json", "models/Phi-3-mini/config.json"):
        (tmp_path / name).write_text(json.dumps(CONFIG))
    for rank in range(32):
        synthetic_fleet.write(tmp_path / "health", rank, 32)
    (tmp_path / "hosts.txt").write_text(synthetic_fleet.host_of(0))


@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_works(warpgauge, command):
    words = shlex.split(command.replace("~/", ""))
    if words[0] == "check" or (words[0] == "ptx" and "--sass" not in words):
        # These have no dry run. Past their options, they find that there is no GPU.
        done = warpgauge(*(word.replace("/var/lib/node_exporter/textfile/", "") for word in words))
        assert done.returncode == 3, done.stderr
        return
    if "pdf" in command and not ((find_chromium() or find_weasyprint()) and find_chinese_font()):
        pytest.skip("needs `tools/setup pdf-test pdf-chinese`")
    measures = words[0] in {"run", "gemm", "bench", "step"} and "--on" not in words
    done = warpgauge(*words, *(["--dry-run"] if measures else []))
    assert done.returncode == 0, done.stderr
