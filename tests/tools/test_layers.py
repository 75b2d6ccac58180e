"""Includes point one way, as in the table of layers in docs/architecture.md."""

import re

import pytest

from devtools.host import ROOT
from devtools.sources import files_in, is_native

# Each layer may include itself, these, and whatever these may include.
RESTS_ON = {
    "core": [],
    "models": ["core"],
    "results": ["core"],
    "verdict": ["results"],
    "report": ["verdict"],
    "gpu": ["core"],
    "measure": ["gpu"],
    "probes": ["measure"],
    "kernels": ["measure", "models"],
    "run": ["probes", "kernels"],
    "api": ["run", "report"],
    "cli": ["run", "report"],
}
# The folder that an include starts with. That of "../x.hpp" is "..", which no layer may use.
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"/]+)/', re.MULTILINE)
PUBLIC_HEADERS = "warpgauge"


def within_reach(layer):
    return {layer}.union(*map(within_reach, RESTS_ON[layer]))


def test_every_folder_is_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(RESTS_ON)


@pytest.mark.parametrize("layer", RESTS_ON)
def test_a_layer_includes_only_those_that_it_rests_on(layer):
    allowed = within_reach(layer) | {PUBLIC_HEADERS}
    strays = [
        f"{file.relative_to(ROOT)} includes from {folder}"
        for file in filter(is_native, files_in([ROOT / "src" / layer]))
        for folder in INCLUDE.findall(file.read_text())
        if folder not in allowed
    ]
    assert not strays


def test_the_rooms_of_a_report_include_one_way():
    rooms = ["document", "write", "sections", "views"]
    for place, room in enumerate(rooms):
        for file in files_in([ROOT / "src/report" / room]):
            included = re.findall(r'#include "report/(\w+)/', file.read_text())
            assert set(included) <= set(rooms[: place + 1]), file


def test_only_the_migration_takes_a_fact_from_a_note():
    """The other files that get at a row's notes pass them on whole. A fact needs a field."""
    reads = re.compile(
        r"\b(?:row|result)\w*(?:\.|->)notes\b(?! = |\.(?:\w+_back|insert|end)\()|Result::notes"
    )
    sources = filter(is_native, files_in([ROOT / "src"]))
    readers = {str(f.relative_to(ROOT / "src")) for f in sources if reads.search(f.read_text())}
    stores = {"core/result_json.cpp", "report/write/csv.cpp", "results/anonymous.cpp"}
    shows = {
        "report/document/describe.cpp",
        "report/document/notes.cpp",
        "report/views/bench_line.cpp",
    }
    assert readers == {"core/migration.cpp"} | stores | shows


def test_fmt_comes_through_the_header_that_keeps_it_from_being_compiled_again():
    sources = filter(is_native, files_in([ROOT / "src"]))
    direct = [file for file in sources if "#include <fmt/format.h>" in file.read_text()]
    assert direct == [ROOT / "src/core/format.hpp"]
