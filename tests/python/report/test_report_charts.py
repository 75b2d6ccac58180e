"""The SVG charts of a report in Markdown."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree

from every_section import kernel, write_results

SVG = "{http://www.w3.org/2000/svg}"


def charts_of(markdown):
    links = re.findall(r"^!\[.*\]\((.*)\)$", markdown.read_text(), flags=re.MULTILINE)
    return {link: ElementTree.parse(markdown.parent / unquote(link)) for link in links}


def texts_of(chart):
    return [element.text for element in chart.iter(SVG + "text")]


def test_each_chart_is_a_file_beside_the_markdown(warpgauge, tmp_path):
    write_results(tmp_path / "a.jsonl")
    assert warpgauge("report", "a.jsonl", "-o", "out/my (1).md").returncode == 0
    charts = charts_of(tmp_path / "out/my (1).md")
    folder = "my%20%281%29-charts"
    names = ["1-roofline", "2-memory-latency", "3-op-rms-norm"]
    assert list(charts) == [f"{folder}/{name}.svg" for name in names]
    roofline, latency, norm = charts.values()
    assert {"op/rms_norm fp16", "cuda", "torch", "ceiling"} <= set(texts_of(norm))
    assert {"DRAM 3,000 GB/s", "fp32 60,000 GFLOP/s", "ptx"} <= set(texts_of(roofline))
    assert {"L1", "size, log scale"} <= set(texts_of(latency))
    heights = [float(point.get("cy")) for point in latency.iter(SVG + "circle")]
    assert heights[0] == heights[1] > heights[2]
    assert "| 2 MiB | 200 |" in (tmp_path / "out/my (1).md").read_text()


def test_a_users_name_stays_text_in_a_chart(warpgauge, tmp_path):
    name = "</text><script>&"
    write_results(tmp_path / "a.jsonl", more=[kernel("op/mul", {}, name, 5)])
    assert warpgauge("report", "a.jsonl", "-o", "a.md").returncode == 0
    assert name in texts_of(next(iter(charts_of(tmp_path / "a.md").values())))


def test_stdout_gets_the_tables_alone(warpgauge, tmp_path):
    write_results(tmp_path / "a.jsonl")
    page = warpgauge("report", "a.jsonl", "--format", "md").stdout
    assert "| 2 MiB | 200 |" in page
    assert "![" not in page
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]
