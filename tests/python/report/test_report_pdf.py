"""PDF, of results and of Markdown, through each engine."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
import unicodedata
from pathlib import Path

import pytest
from every_section import kernel, write_results

from devtools.toolchain import find_chinese_font, find_chromium, find_weasyprint

pypdf = pytest.importorskip("pypdf", reason="needs `tools/setup pdf-test`")

ENGINES = {"chromium": find_chromium(), "weasyprint": find_weasyprint()}
needs_font = pytest.mark.skipif(not find_chinese_font(), reason="needs `tools/setup pdf-chinese`")


@pytest.fixture(autouse=True)
def results(tmp_path):
    write_results(tmp_path / "a.jsonl")


@pytest.fixture(params=ENGINES)
def engine(request):
    if not ENGINES[request.param]:
        pytest.skip(f"needs {request.param}: `tools/setup browser pdf-test`")
    return request.param


@pytest.fixture
def any_engine():
    if not any(ENGINES.values()):
        pytest.skip("needs `tools/setup pdf`")


@pytest.fixture
def pdf_of(warpgauge, tmp_path, any_engine):
    def make(*words, code=0):
        done = warpgauge(*words, "-o", "out.pdf")
        assert done.returncode == code, done.stderr
        return pypdf.PdfReader(tmp_path / "out.pdf")

    return make


def plain(text):
    """Without spaces or ligatures, which are an engine's own choice."""
    return "".join(unicodedata.normalize("NFKC", text).split())


def text_of(*pages):
    return plain("".join(page.extract_text() for page in pages))


def links_of(pdf):
    return [link.get_object() for page in pdf.pages for link in page.get("/Annots", [])]


def pages_linked_to(pdf):
    places = {name.lstrip("/"): place for name, place in pdf.named_destinations.items()}
    names = [link["/Dest"].lstrip("/") for link in links_of(pdf) if "/Dest" in link]
    return {name: pdf.pages[pdf.get_destination_page_number(places[name])] for name in names}


def is_embedded(font):
    if font["/Subtype"] == "/Type3":
        return "/CharProcs" in font
    described = font["/DescendantFonts"][0] if "/DescendantFonts" in font else font
    return any(key.startswith("/FontFile") for key in described.get_object()["/FontDescriptor"])


def fonts_of(pdf):
    return [each.get_object() for p in pdf.pages for each in p["/Resources"]["/Font"].values()]


def test_a_report_has_its_figures_linked_contents_and_embedded_fonts(pdf_of, engine):
    pdf = pdf_of("report", "a.jsonl", "--pdf-engine", engine)
    assert [round(side) for side in pdf.pages[0].mediabox[2:]] == pytest.approx([595, 842], abs=1)
    text = text_of(*pdf.pages)
    for words in ["Contents", "DRAM 3,000 GB/s", "ptx 100.0 µs", "31.2 mJ", "y[3] is 1", "std"]:
        assert plain(words) in text
    pages = pages_linked_to(pdf)
    assert "op/rms_norm" in text_of(pages["s7"])
    assert plain("How to read the tables") in text_of(list(pages.values())[-1])
    assert {is_embedded(font) for font in fonts_of(pdf)} == {True}


def test_the_page_follows_its_options(pdf_of, engine):
    options = ["--page-size", "Letter-landscape", "--margin", "1cm 2in", "--font-size", "12"]
    pdf = pdf_of("report", "a.jsonl", "--pdf-engine", engine, *options, "--toc-title", "<In> here")
    assert [round(side) for side in pdf.pages[0].mediabox[2:]] == [792, 612]
    assert "<In>here" in text_of(*pdf.pages)
    titles = []

    def visit(text, page_matrix, text_matrix, _font, size):
        left = text_matrix[4] * page_matrix[0] + page_matrix[4]
        if text.strip():
            titles.append((left, size * abs(text_matrix[0] * page_matrix[0])))

    pdf.pages[0].extract_text(visitor_text=visit)
    assert max(titles, key=lambda title: title[1]) == pytest.approx((144, 1.7 * 12), abs=0.6)


@needs_font
def test_chinese_is_text_in_an_embedded_font(pdf_of, engine):
    pdf = pdf_of("report", "a.jsonl", "--lang", "zh", "--pdf-engine", engine)
    text = text_of(*pdf.pages)
    for words in ["目录", "屋顶线图", "对数坐标", "受启动开销限制"]:
        assert words in text
    assert {is_embedded(font) for font in fonts_of(pdf)} == {True}


@pytest.mark.usefixtures("any_engine")
def test_a_missing_cjk_font_is_named_and_nothing_is_written(warpgauge, tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    without_fonts = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    done = warpgauge("report", "a.jsonl", "--lang", "zh", "-o", "a.pdf", env=without_fonts)
    assert done.returncode == 2
    assert "Noto Sans CJK SC" in done.stderr
    assert not (tmp_path / "a.pdf").exists()


def test_a_view_keeps_a_users_name_as_text_and_can_do_without_contents(pdf_of, tmp_path):
    origins = [{"model": "<script>", "dims": []}]
    write_results(tmp_path / "a.jsonl", more=[kernel("op/mul", {}, "cuda", 5, origins=origins)])
    pdf = pdf_of("report", "a.jsonl", "--by", "model", "--no-toc")
    assert "<script>" in text_of(*pdf.pages)
    assert "Contents" not in text_of(*pdf.pages)
    assert links_of(pdf) == []


def test_a_comparison_that_fails_its_gate_is_still_printed(pdf_of, tmp_path):
    write_results(tmp_path / "b.jsonl", 1.1)
    pdf = pdf_of("compare", "a.jsonl", "b.jsonl", "--fail-on-regression", "5%", code=1)
    assert plain("Failed: 1 regression") in text_of(*pdf.pages)
    assert "+10.0%" in text_of(*pdf.pages)


def test_markdown_keeps_its_links_and_shows_unknown_html_as_text(pdf_of, engine, tmp_path):
    (tmp_path / "notes.md").write_text(
        "# Notes\n\n[down](#the-end) [out](https://example.org/) [file](other.md)\n\n"
        "| a | b |\n|---|--:|\n| one<br>two | 3 |\n\n- [x] done\n\n<!-- hidden -->\n\n"
        "<script>document.title = 'ran'</script>\n\n<link rel=attachment href=notes.md>\n\n"
        "<details><summary>More</summary>\n\nfolded\n\n</details>\n\n## The end\n\n## The end\n",
        encoding="utf-16",
    )
    pdf = pdf_of("report", "notes.md", "--pdf-engine", engine)
    text = text_of(*pdf.pages)
    for words in ["onetwo", "[x]done", "<script>", "<linkrel=attachment", "folded", "Contents"]:
        assert words in text
    assert "hidden" not in text
    assert pdf.metadata.title == "Notes"
    assert set(pages_linked_to(pdf)) == {"the-end", "the-end-1"}
    addresses = {link["/A"]["/URI"] for link in links_of(pdf) if "/A" in link}
    assert addresses == {"https://example.org/"}


def test_an_edited_report_keeps_its_charts(warpgauge, engine, tmp_path):
    assert warpgauge("report", "a.jsonl", "-o", "out/my notes.md").returncode == 0
    with (tmp_path / "out/my notes.md").open("a") as notes:
        notes.write(
            "\nAn added line. ![a lost one](lost.png) ![a far one](//example.invalid/a.png)"
        )
    done = warpgauge("report", "out/my notes.md", "--format", "pdf", "--pdf-engine", engine)
    assert done.returncode == 0
    assert done.stderr.count("is left out") == 2
    text = text_of(*pypdf.PdfReader(tmp_path / "out/my notes.pdf").pages)
    for words in ["size, log scale", "An added line. [a lost one] [a far one]", "31.2 mJ"]:
        assert plain(words) in text


def only_on_path(tmp_path, **scripts):
    (tmp_path / "bin").mkdir()
    for name, line in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "scratch").mkdir()
    folders = {"PATH": "bin", "WARPGAUGE_CACHE": "cache", "TMPDIR": "scratch"}
    return os.environ | {name: str(tmp_path / folder) for name, folder in folders.items()}


def test_without_an_engine_the_message_says_what_to_install(warpgauge, tmp_path):
    done = warpgauge("report", "a.jsonl", "--format", "pdf", env=only_on_path(tmp_path))
    assert done.returncode == 2
    assert "needs Chromium or WeasyPrint" in done.stderr
    assert "`tools/setup pdf`" in done.stderr


def test_an_engine_that_fails_gives_way_to_the_other(warpgauge, tmp_path):
    scripts = {"chromium": "echo no display >&2; exit 1", "weasyprint": 'echo %PDF-1 > "$2"'}
    environment = only_on_path(tmp_path, **scripts)
    done = warpgauge("report", "a.jsonl", "--format", "pdf", env=environment)
    assert "chromium failed: no display; used" in done.stderr
    assert (tmp_path / "report.pdf").read_text() == "%PDF-1\n"
    assert list((tmp_path / "scratch").iterdir()) == []
    done = warpgauge("report", "a.jsonl", "-o", "b.pdf", "--pdf-engine", shutil.which("true"))
    assert done.returncode == 1
    assert "wrote no PDF" in done.stderr


def processes_in(folder):
    """Those that are alive, and work in `folder` or name it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (process / "cmdline").read_bytes() + bytes((process / "cwd").readlink())
            if bytes(folder) in words:
                found.append(process.name)
    return found


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_process_and_no_folder(warpgauge, tmp_path, number):
    sleep = shutil.which("sleep")
    engine = f'{sleep} 100 & : > "$TMPDIR/started"; wait'
    environment = only_on_path(tmp_path, chromium=engine, weasyprint='echo %PDF-1 > "$2"')
    assert_stops_cleanly(warpgauge, environment, number, "*/started")


def test_ctrl_c_stops_a_real_engine(warpgauge, tmp_path, engine):
    (tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    sign = "*/profile/Default" if engine == "chromium" else "*/page.html"
    assert_stops_cleanly(warpgauge, environment, signal.SIGINT, sign, "--pdf-engine", engine)


def assert_stops_cleanly(warpgauge, environment, number, sign_of_work, *words):
    scratch = Path(environment["TMPDIR"])
    with subprocess.Popen(
        [warpgauge.program, "report", "a.jsonl", "-o", "out.pdf", *words],
        cwd=warpgauge.folder,
        env=environment,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # noqa: PLW1509
    ) as command:
        wait_until(lambda: any(scratch.glob(sign_of_work)) and processes_in(scratch))
        command.send_signal(number)
        assert command.wait(timeout=30) == -number
    wait_until(lambda: not processes_in(scratch))
    assert list(scratch.iterdir()) == []
    assert not (warpgauge.folder / "out.pdf").exists()


def test_a_pdf_names_no_host_card_or_folder(pdf_of, engine, tmp_path):
    note = f"plugin: {tmp_path}/mine.py"
    write_results(tmp_path / "a.jsonl", more=[kernel("op/mul", {}, "mine", 5, notes=[note])])
    pdf = pdf_of("report", tmp_path / "a.jsonl", "--pdf-engine", engine)
    text = text_of(*pdf.pages) + str(pdf.metadata)
    assert "mine.py" in text
    for private in ("node7", "GPU-0", tmp_path.name, "warpgauge-"):
        assert plain(private) not in text


def test_markdown_becomes_nothing_but_pdf(warpgauge, tmp_path):
    (tmp_path / "notes.md").write_text("# Notes")
    assert "can only become PDF" in warpgauge("report", "notes.md", "--format", "html").stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a.jsonl", "--page-size", "A44"], "--page-size: 'A44' is not A3, A4"),
        (["a.jsonl", "--page-size", "210x297"], "--page-size: '297' needs a unit"),
        (["a.jsonl", "--page-size", "1x9in"], "each side is from 2in to 200in"),
        (["a.jsonl", "--margin", "20"], "--margin: '20' needs a unit"),
        (["a.jsonl", "--margin", "10cm"], "too little room"),
        (["a.jsonl", "--font-size", "36", "--page-size", "a5"], "--font-size: a page of 148x210mm"),
        (["a.jsonl", "--margin", "1mm,1mm,1mm,1mm,1mm"], "one to four lengths"),
        (["a.jsonl", "--font-size", "100"], "--font-size: '100' is not from 4pt to 36pt"),
        (["a.jsonl", "--pdf-engine", "./absent"], "--pdf-engine: './absent' was not found"),
        (["notes.md", "a.jsonl"], "comes alone"),
        (["notes.md", "--format", "html"], "out.pdf is named as pdf, but --format is html"),
        (["notes.md", "--anonymous"], "--anonymous is for results"),
        (["notes.md", "--by", "model"], "--by is for results"),
        (["notes.md"], "notes.md:2: this is not UTF-8"),
        (["absent.md"], "absent.md"),
    ],
)
def test_a_mistake_is_named(warpgauge, tmp_path, words, cause):
    (tmp_path / "notes.md").write_text("# Notes\n中文", encoding="gbk")
    done = warpgauge("report", *words, "-o", "out.pdf")
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "out.pdf").exists()
