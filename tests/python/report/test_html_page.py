"""The HTML report, opened from disk in headless Chromium. Every figure is made up."""

import json
from itertools import combinations
from xml.etree import ElementTree

import pytest
from synthetic_steps import write_steps

from devtools.toolchain import find_chromium

playwright = pytest.importorskip("playwright.sync_api", reason="needs `tools/setup browser`")

RUN = {
    "type": "run",
    "format": 1,
    "id": "r1",
    "device": {"name": "Card", "uuid": "GPU-0", "arch": "sm_90", "sms": 8},
}
NORM = "section:has(h3:text-is('op/rms_norm'))"
LATENCY = "section:has(h3:has-text('memory/latency'))"


def result(benchmark, params, metrics, **more):
    row = {"type": "result", "run": "r1", "benchmark": benchmark, "impl": "cuda", "status": "ok"}
    return row | {"params": params, "metrics": metrics, "primary": next(iter(metrics), "")} | more


def kernel(impl, tokens, time_us, benchmark="op/rms_norm", **more):
    metrics = {
        "time_us": time_us,
        "bandwidth_gbs": 2e5 / time_us,
        "gflops": 1e3 * tokens / time_us,
        "percent_of_ceiling": 50,
    }
    params = {"dtype": "fp16", "shape": [tokens, 64]}
    return result(benchmark, params, metrics, impl=impl, timing="steady", **more)


def sample_rows():
    """As text, these times and sizes would sort in another order."""
    sweep = {"axis": "size_bytes", "case": {"params": {}, "rows": 3}}
    return [
        result("memory/dram", {}, {"bandwidth_gbs": 3e3, "read_bytes": 1e9}, timing="steady"),
        result("instruction/fma", {"dtype": "fp32"}, {"gflops": 6e4}, timing="steady"),
        kernel("cuda", 16, 900),
        kernel("torch", 16, 2000, throttle_reasons=["power_cap"]),
        kernel("cuda", 2, 1500),
        kernel("torch", 2, 80),
        kernel("cuda", 128, 100),
        kernel("torch", 128, 1) | {"status": "wrong", "reason": "it differs", "metrics": {}},
        kernel("cuda", 4, 70, "op/add"),
        *(
            result("memory/latency", {"size_bytes": size}, {"latency_cycles": cycles}, **sweep)
            for size, cycles in [(512, 30), (2**14, 40), (2**21, 200)]
        ),
    ]


@pytest.fixture(scope="module")
def browser():
    chromium = find_chromium()
    if chromium is None:
        pytest.skip("needs Chromium: `tools/setup browser`")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, warpgauge, tmp_path):
    """Every test fails if its page logs anything, opens a dialog or asks for another file."""
    report = tmp_path / "report.html"
    events = []
    context = browser.new_context(offline=True)

    def open_page(rows, *options, width=1200):
        (tmp_path / "results.jsonl").write_text("".join(json.dumps(r) + "\n" for r in [RUN, *rows]))
        done = warpgauge("report", "results.jsonl", *options)
        assert done.returncode == 0, done.stderr
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: events.append(request.url))
        page.goto(report.as_uri())
        return page

    yield open_page
    context.close()
    assert {event.partition("?")[0] for event in events} == {report.as_uri()}


@pytest.fixture
def page(open_report):
    return open_report(sample_rows())


def lines(page, section=NORM):
    """The first cell of each line that shows, the titles of cases included."""
    return page.locator(f"{section} tbody tr:visible > :first-child").all_text_contents()


def heading(page, name, section=NORM):
    return page.locator(f"{section} thead").get_by_role("button", name=name).first


def filter_by(page, text):
    page.get_by_role("searchbox").fill(text)


def test_clicks_sort_cases_by_value_up_then_down_then_back(page):
    at_first = lines(page)
    heading(page, "time").click()
    assert lines(page) == [
        *("fp16 2x64", "torch", "cuda"),
        *("fp16 128x64", "cuda", "torch"),
        *("fp16 16x64", "cuda", "torch"),
    ]
    assert page.locator("[aria-sort=ascending]").all_text_contents() == ["time"]
    heading(page, "time").click()
    assert lines(page) == [
        *("fp16 16x64", "torch", "cuda"),
        *("fp16 2x64", "cuda", "torch"),
        *("fp16 128x64", "cuda", "torch"),
    ]
    heading(page, "time").click()
    assert lines(page) == at_first
    assert page.locator("[aria-sort]").count() == 0


def test_the_keyboard_sorts_and_the_first_column_orders_the_cases(page):
    heading(page, "name").press("Enter")
    assert lines(page)[::3] == ["fp16 2x64", "fp16 16x64", "fp16 128x64"]
    page.keyboard.press("Space")
    assert lines(page)[::3] == ["fp16 128x64", "fp16 16x64", "fp16 2x64"]


def test_sizes_sort_by_their_bytes(page):
    page.locator(f"{LATENCY} summary").click()
    heading(page, "size", LATENCY).dblclick()
    assert lines(page, LATENCY) == ["2 MiB", "16 KiB", "512 B"]


def test_the_filter_keeps_rows_with_every_word_and_can_be_cleared(page):
    at_first = lines(page, "body")
    filter_by(page, "RMS  2x64 torch")
    # Our row names torch as its best peer.
    assert lines(page) == ["fp16 2x64", "cuda", "torch"]
    headings = page.locator("h2:visible, h3:visible").all_text_contents()
    assert headings == ["Card sm_90, 8 SMs", "Roofline", "op/rms_norm"]
    assert page.locator(".roofline circle:visible").count() == 1
    assert page.locator(".roofline [data-about]:visible").count() == 0
    filter_by(page, "no such thing")
    assert lines(page, "body") == []
    assert page.locator(".filter output").text_content() == "0 rows"
    filter_by(page, "")
    assert lines(page, "body") == at_first


def test_the_address_keeps_the_filter(page):
    filter_by(page, "2x64 torch")
    assert page.evaluate("location.search") == "?filter=2x64+torch"
    page.reload()
    assert page.get_by_role("searchbox").input_value() == "2x64 torch"
    assert lines(page) == ["fp16 2x64", "cuda", "torch"]
    filter_by(page, "")
    assert page.evaluate("location.search") == ""


def saved(page, section):
    with page.expect_download() as download:
        page.locator(section).get_by_role("button", name="Save as SVG").click()
    texts = ElementTree.parse(download.value.path()).iter("{http://www.w3.org/2000/svg}text")
    return download.value.suggested_filename, {text.text for text in texts}


def test_each_kind_of_chart_is_saved_with_its_legend_and_axes(page):
    name, texts = saved(page, NORM)
    assert name == "op-rms_norm-fp16.svg"
    assert {"cuda", "torch", "ceiling", "bandwidth (GB/s)"} <= texts
    name, texts = saved(page, LATENCY)
    assert name == "memory-latency.svg"
    assert {"latency (cycles)", "size, log scale"} <= texts
    filter_by(page, "op/add")
    name, texts = saved(page, ".roofline")
    assert name == "Roofline.svg"
    assert {"add", "DRAM 3,000 GB/s"} <= texts
    assert not any("rms_norm" in text for text in texts)


@pytest.mark.parametrize("reference", ["ref:h100", "ref:h200"])
def test_a_real_roofline_names_each_kernel_and_no_label_covers_another(open_report, reference):
    page = open_report([], reference)
    page.add_style_tag(content="figure { content-visibility: visible }")
    for roofline in page.locator(".roofline").all():
        points = roofline.locator("circle").all_text_contents()
        labels = " ".join(roofline.locator("[data-about]").all_text_contents())
        words = {word.rpartition("/")[2] for word in labels.replace(",", " ").split()}
        assert {point.split()[0].partition("/")[2] for point in points} <= words
        # A glyph leaves a few pixels of its box empty, above and below.
        boxes = roofline.locator("text").evaluate_all(
            "texts => texts.map(t => [t.textContent, t.getBoundingClientRect().toJSON()])"
        )
        for (one, a), (other, b) in combinations(boxes, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
            assert across <= 0 or down <= 3, (one, other)


def test_a_comparison_fits_a_laptop_and_filters_its_curves(browser, warpgauge, tmp_path):
    assert warpgauge("compare", "ref:h100", "ref:h200", "-o", "c.html").returncode == 0
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.goto((tmp_path / "c.html").as_uri() + "?filter=op/softmax")
        assert page.locator("figure:visible figcaption div").all_text_contents() == [
            "op/softmax fp16"
        ]
        filter_by(page, "")
        page.add_style_tag(content=".results { content-visibility: visible }")
        hidden = page.locator(".table").evaluate_all(
            "boxes => boxes.map(box => box.scrollWidth - box.clientWidth)"
        )
        assert set(hidden) == {0}


def test_the_filter_reads_notes_and_folded_tables(page):
    filter_by(page, "throttled")
    assert lines(page) == ["fp16 16x64", "torch"]
    filter_by(page, "16 KiB")
    assert lines(page, LATENCY) == ["16 KiB"]


def test_cases_sort_by_the_rows_that_the_filter_leaves(page):
    heading(page, "time").click()
    filter_by(page, "cuda")
    assert lines(page)[::2] == ["fp16 128x64", "fp16 16x64", "fp16 2x64"]


def test_a_command_opens_under_its_row_and_closes_for_sorting(page):
    page.locator(f"{NORM} .repeat button").first.click()
    assert lines(page)[2].startswith("warpgauge run op/rms_norm")
    heading(page, "time").click()
    assert page.locator(".command").count() == 0


def test_a_point_shows_its_values(page):
    page.locator(".roofline circle", has_text="op/add").hover()
    assert page.locator(".roofline output").text_content() == (
        "op/add fp16 4x64, cuda: 57.1 GFLOP/s at 0.0200 FLOP/byte, 50.0% of its ceiling"
    )


def test_wrong_and_throttled_rows_each_have_a_colour(page):
    colours = page.locator(f"{NORM} td:first-child:text-is('torch')").evaluate_all(
        "cells => cells.map(cell => getComputedStyle(cell).backgroundColor)"
    )
    assert len(set(colours)) == 3


def test_a_long_table_waits_for_a_click_but_sorts_and_filters_whole(open_report):
    page = open_report([kernel("cuda", tokens, tokens) for tokens in range(1, 601)])
    assert lines(page) == []
    page.locator("nav").get_by_text("op/rms_norm").click()
    page.locator(f"{NORM} table").wait_for()
    assert len(lines(page)) == 2 * 500
    filter_by(page, "599x64")
    assert lines(page) == ["fp16 599x64", "cuda"]
    filter_by(page, "")
    heading(page, "GB/s").click()
    assert lines(page)[0] == "fp16 600x64"
    page.locator(NORM).get_by_text("Show all 600 rows").click()
    assert len(lines(page)) == 2 * 600


def test_a_table_that_waits_is_still_filtered_and_printed(open_report):
    origins = [{"model": "</noscript><script>", "dims": []}]
    page = open_report([kernel("cuda", n, n, origins=origins) for n in range(1, 601)])
    filter_by(page, "599x64")
    assert lines(page) == ["fp16 599x64 </noscript><script>", "cuda"]
    page = page.context.new_page()
    page.goto(page.context.pages[0].url.partition("?")[0])
    page.pdf(page_ranges="1")
    page.emulate_media(media="print")
    assert len(lines(page)) == 2 * 600


def test_without_scripts_every_row_shows(open_report, browser):
    url = open_report([kernel("cuda", n, n) for n in range(1, 601)]).url
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.goto(url)
        assert len(lines(page)) == 2 * 600


@pytest.mark.parametrize("name", ["<script>", "</title><script>alert(1)</script>", '"><img src=x>'])
def test_a_models_name_stays_text(open_report, name):
    origins = [{"model": name, "dims": []}]
    page = open_report([kernel(impl, 1, 5, origins=origins) for impl in ("cuda", name)])
    heading(page, "time").click()
    filter_by(page, name)
    assert lines(page) == [f"fp16 1x64 {name}", "cuda", name]
    page.locator(".roofline circle").last.hover()
    assert name in page.locator(".roofline output").text_content()
    assert page.locator("script, img").count() == 1


def test_the_controls_and_the_filter_work_in_chinese(open_report):
    page = open_report(sample_rows(), "--lang", "zh")
    page.get_by_role("searchbox", name="筛选行").fill("降频")
    assert lines(page) == ["fp16 16x64", "torch"]
    assert page.locator(".filter output").text_content() == "2 行"
    assert page.locator(f"{NORM} tr.doubted:visible").count() == 1
    filter_by(page, "")
    heading(page, "耗时").click()
    assert lines(page)[:3] == ["fp16 2x64", "torch", "cuda"]


def test_nothing_overflows_a_phone(open_report):
    page = open_report(sample_rows(), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_instruction_tables_of_a_real_card_fit_a_laptop(open_report):
    page = open_report([], "ref:h100", width=1280)
    page.add_style_tag(content=".results { content-visibility: visible }")
    hidden = page.locator("section:has(h3:has-text('instruction/')) .table").evaluate_all(
        "boxes => boxes.map(box => box.scrollWidth - box.clientWidth)"
    )
    assert set(hidden) == {0}


def test_a_page_without_results_has_no_filter(open_report):
    page = open_report([])
    assert page.get_by_text("This run has no results.").is_visible()
    assert page.get_by_role("searchbox").count() == 0


@pytest.mark.parametrize("width", [390, 1366])
def test_the_breakdown_of_a_step_is_to_scale_and_fits_the_screen(warpgauge, open_report, width):
    page = open_report(write_steps(warpgauge, "r1", "--model qwen3-8b"), width=width)
    page.locator(".breakdown").scroll_into_view_if_needed()
    longest = page.locator(".breakdown li").first
    floor, above = (each.bounding_box()["width"] for each in longest.locator("i").all())
    assert longest.locator("b").text_content() == "gate_up"
    assert above / floor == pytest.approx(0.25, rel=0.02)
    text = longest.locator("small").bounding_box()
    assert text["x"] + text["width"] <= width
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_filter_does_not_cover_the_title_of_the_limits_on_a_phone(browser, warpgauge, tmp_path):
    done = warpgauge("step", "--model", "qwen3-8b", "--on", "ref:h200", "-o", "limits.html")
    assert done.returncode == 0, done.stderr
    with browser.new_context(offline=True, viewport={"width": 360, "height": 800}) as context:
        page = context.new_page()
        page.goto((tmp_path / "limits.html").as_uri())
        title_ends = page.locator("h1").evaluate(
            "h => { const r = new Range(); r.selectNodeContents(h); "
            "return r.getBoundingClientRect().right }"
        )
        assert title_ends <= page.get_by_role("searchbox").bounding_box()["x"]
