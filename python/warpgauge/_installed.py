"""Finds the peers' libraries without importing them, or PyTorch, which would take seconds."""

import importlib.metadata
import importlib.util
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_CHANNEL = 3


@dataclass(frozen=True)
class Build:
    imports: str
    package: str
    version: str


def descriptors() -> dict[str, dict[str, Any]]:
    """By the names of the peers. They are read as text, as the build reads them."""
    files = sorted(Path(__file__).parent.glob("_peers/libraries/[a-z]*.py"))
    texts = {file.stem: file.read_text("utf-8").split('\nDESCRIPTOR = """')[1] for file in files}
    return {name: json.loads(text.partition('"""')[0]) for name, text in texts.items()}


def find_build(descriptor: dict[str, Any]) -> Build | None:
    """The makers' own comes first."""
    own = descriptor["imports"], descriptor["package"]
    for imports, package in (own, *descriptor.get("other_builds", ())):
        found = next(iter(importlib.metadata.distributions(name=package)), None)
        # What PyTorch brings may come under another package's name, as pytorch-triton does.
        if (found or not descriptor.get("optional")) and importlib.util.find_spec(imports):
            return Build(imports, package, found.version if found else "")
    return None


def main(_: str) -> int:
    """Tells `warpgauge list` what there is."""
    builds = {name: find_build(descriptor) for name, descriptor in descriptors().items()}
    found = {name: vars(build) for name, build in builds.items() if build}
    os.write(_CHANNEL, json.dumps(found).encode() + b"\n")
    return 0
