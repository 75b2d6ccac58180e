import runpy
from typing import Any

from devtools.host import ROOT


def test_a_build_is_configured_afresh_only_when_a_compiler_changes(bare_machine: Any) -> None:
    configure = runpy.run_path(str(ROOT / "tools/build"))["configure"]
    log = bare_machine.root / "cmake.log"
    cmake = bare_machine.add_program("cmake", f'echo "$CXX" "$@" >> {log}')
    for compiler, option in [("old", "-DA"), ("old", "-DA"), ("old", "-DB"), ("new", "-DB")]:
        configure([str(cmake), option], {"CXX": compiler}, bare_machine.root)
    assert log.read_text().splitlines() == ["old -DA", "old -DB", "new -DB --fresh"]
