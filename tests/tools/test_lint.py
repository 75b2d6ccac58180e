from pathlib import Path

import pytest

from devtools import sources
from devtools.clang_flags import has_its_headers, preprocessor_flags
from devtools.host import ROOT
from devtools.tidy import parse_make_rule, split_findings, verdict_key

FILES = {".clang-tidy": "Checks: a", "src/a.cpp": "int a;", "src/a.hpp": "int b;"}


def key_of(root, changes, setting="-DX"):
    for name, text in (FILES | changes).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    inputs = [root / "src/a.cpp", root / "src/a.hpp"]
    return verdict_key([setting, f"-DDATA={root}/data"], inputs, root)


def test_a_verdict_holds_in_another_clone_and_after_unrelated_changes(tmp_path):
    unrelated = {"src/b.cpp": "int c;", "tests/.clang-tidy": "Checks: b"}
    assert key_of(tmp_path / "one", {}) == key_of(tmp_path / "two", unrelated)


@pytest.mark.parametrize("name", [*FILES, "src/.clang-tidy"])
def test_a_verdict_ends_with_a_change_to_what_it_read(tmp_path, name):
    assert key_of(tmp_path / "one", {}) != key_of(tmp_path / "two", {name: "changed"})


def test_a_verdict_ends_with_a_change_of_flags(tmp_path):
    assert key_of(tmp_path, {}, "-DX") != key_of(tmp_path, {}, "-DY")


def test_includes_are_read_from_a_make_rule():
    rule = "a.o: /my\\ clone/a.cpp \\\n  /usr/lib/../include/b.h\n"
    assert parse_make_rule(rule) == [Path("/my clone/a.cpp"), Path("/usr/include/b.h")]


def test_only_macros_and_folders_survive_from_an_nvcc_command():
    command = (
        f"nvcc -DA=1 -DNDEBUG '-I{ROOT}/src' -I/other -isystem=/cuda -isystem /fmt "
        "--expt-relaxed-constexpr -Werror=all-warnings -x cu -c a.cu"
    )
    flags = preprocessor_flags(command, ROOT / "build")
    assert flags.options == ("-DA=1",)
    assert " ".join(flags.search) == f"-I {ROOT}/src -isystem /other -isystem /cuda -isystem /fmt"


def test_findings_keep_their_notes_and_lose_the_tallies():
    first = "a.cpp:1:2: error: bad [check]\n  1 | code\na.hpp:3:4: note: here"
    second = "b.cpp:5:6: error: worse [check]"
    text = f"90 warnings generated when compiling for host.\n{first}\n{second}\n"
    assert split_findings(text) == [first, second]
    assert split_findings("1 warning generated.\n") == []


def test_scripts_are_python_source_and_tests_need_no_types():
    assert sources.is_typed_python(ROOT / "tools/lint")
    assert not sources.is_python(ROOT / "Makefile")
    assert not sources.is_typed_python(Path(__file__).resolve())


def test_files_that_need_cutlass_are_parsed_only_in_a_build_that_has_it():
    folder = ROOT / "src/kernels/gemm/cutlass"
    rules, simt = folder / "rules.cpp", folder / "device/simt_gemm.cu"
    assert simt.is_file()
    assert has_its_headers(rules, [rules])
    assert not has_its_headers(simt, [rules])
    assert has_its_headers(folder / "device/sm90a_conv.cu", [rules, simt])
