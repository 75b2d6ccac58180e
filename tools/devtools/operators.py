"""Where the parts of an operator are, for the tools that add and remove one."""

import re
from pathlib import Path
from string import Template

from devtools.host import ROOT

KERNELS = ROOT / "src/kernels/op"
PEERS = ROOT / "python/warpgauge/_peers"
OPS = ROOT / "python/warpgauge/ops.py"

# It also finds the names of some tensors.
REGISTRATION = re.compile(r'(?:\.name = |enter\(\s*\{)"(\w+)"')


def own_files(name: str) -> list[Path]:
    """The kernel, the eager peer and the Triton peer."""
    return [KERNELS / f"{name}.cu", PEERS / f"eager/{name}.py", PEERS / f"triton/{name}.py"]


def render(template: str, name: str) -> bytes:
    text = (ROOT / "tools/templates" / template).read_text()
    return Template(text).substitute(name=name).encode()


def new_files(name: str) -> dict[Path, bytes]:
    contents = (render(each, name) for each in ("kernel.cu.in", "eager.py.in", "triton.py.in"))
    return dict(zip(own_files(name), contents, strict=True))


def names_in(file: Path, pattern: re.Pattern[str]) -> set[str]:
    return set(pattern.findall(file.read_text(errors="replace")))
