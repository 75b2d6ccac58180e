from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Machine:
    root: Path

    def add_program(self, name, script, folder="bin"):
        program = self.root / folder / name
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return program


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """An empty PATH and an empty cache, so that nothing real can be found or installed."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("WARPGAUGE_CACHE", str(tmp_path / "cache"))
    for variable in ("WARPGAUGE_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "CXX", "CUDACXX"):
        monkeypatch.delenv(variable, raising=False)
    return Machine(tmp_path)
