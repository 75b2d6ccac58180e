"""Runs clang-tidy, and remembers each file's verdict."""

import functools
import hashlib
import json
import os
import re
import subprocess
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from devtools.clang_flags import CompileCommands, Flags
from devtools.host import ROOT, cache_dir, output_of, version_of
from devtools.sources import HEADER_SUFFIXES


@dataclass(frozen=True)
class Verdict:
    clean: bool
    text: str
    seconds: float | None = None
    """None if it came from the cache."""


def parse_make_rule(rule: str) -> list[Path]:
    """The prerequisites in the output of `clang -M`."""
    words = re.findall(r"(?:\\ |\S)+", rule.replace("\\\n", " ").partition(": ")[2])
    return [Path(os.path.normpath(re.sub(r"\\([ #])", r"\1", word))) for word in words]


def _tidy_options(file: Path) -> list[str]:
    # This check takes the outputs of inline PTX for variables that are never written.
    exclusions = ["--checks=-misc-const-correctness"] if file.suffix in (".cu", ".cuh") else []
    return ["--quiet", *exclusions]


@functools.cache
def _digest(file: Path, _modified_ns: int) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def verdict_key(settings: Sequence[str], inputs: Sequence[Path], root: Path) -> str:
    """Covers the settings, the inputs and each .clang-tidy above them, but not where `root` is."""
    folders = {folder for file in inputs for folder in file.parents}
    configs = sorted(folder / ".clang-tidy" for folder in folders if folder.is_relative_to(root))
    parts = [setting.replace(str(root), "") for setting in settings]
    for file in [*inputs, *filter(Path.is_file, configs)]:
        name = file.relative_to(root) if file.is_relative_to(root) else file.name
        parts.append(f"{name} {_digest(file, file.stat().st_mtime_ns)}")
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def split_findings(text: str) -> list[str]:
    """One piece for each finding, with its excerpt and notes."""
    text = re.sub(
        r"(?m)^(\d+ (warning|error)s? .*generated.*|Error while processing .*)\n", "", text
    )
    pieces = re.split(r"(?m)^(?=\S.*:\d+:\d+: (?:fatal error|error|warning): )", text)
    return [piece.rstrip() for piece in pieces if piece.strip()]


class Tidy:
    def __init__(self, clang_tidy: Path, clang: Path, commands: CompileCommands) -> None:
        self._clang_tidy = clang_tidy
        self._clang = clang
        self._commands = commands
        self._version = f"clang-tidy {version_of(clang_tidy)}"
        self._verdicts = cache_dir() / "lint/verdicts"
        self._verdicts.mkdir(parents=True, exist_ok=True)
        self._included: set[Path] = set()

    def check(self, files: Sequence[Path], jobs: int) -> bool:
        """Checks each header through the files that include it, or alone if none of them does."""
        units = [file for file in files if file.suffix not in HEADER_SUFFIXES]
        clean = self._report(units, jobs)
        headers = [file for file in files if file not in self._included and file not in units]
        return self._report(headers, jobs) and clean

    def _report(self, files: Iterable[Path], jobs: int) -> bool:
        clean = True
        shown: set[str] = set()
        pool = ThreadPoolExecutor(jobs)
        try:
            pending = {file: pool.submit(self._verdict, file) for file in files}
            for file, future in pending.items():
                verdict = future.result()
                clean &= verdict.clean
                if verdict.seconds is not None:
                    print(f"  {file.relative_to(ROOT)} ({verdict.seconds:.0f} s)", flush=True)
                for finding in split_findings(verdict.text):
                    if finding not in shown:
                        shown.add(finding)
                        print(finding, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
        return clean

    def _key(self, file: Path, flags: Flags) -> str | None:
        """None if the file does not preprocess."""
        inputs = parse_make_rule(output_of(self._clang, "-M", "-w", *flags.words(), file))
        self._included.update(inputs)
        settings = [self._version, *_tidy_options(file), *flags.options]
        return verdict_key(settings, inputs, ROOT) if inputs else None

    def _verdict(self, file: Path) -> Verdict:
        flags = self._commands.flags_for(file)
        key = self._key(file, flags)
        if key and (self._verdicts / key).is_file():
            return Verdict(*json.loads((self._verdicts / key).read_text()))
        start = time.monotonic()
        done = subprocess.run(
            [self._clang_tidy, *_tidy_options(file), file, "--", *flags.words()],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
        text = done.stdout.replace(f"{ROOT}/", "")
        # clang-tidy goes on with its defaults, and succeeds, if it cannot read a .clang-tidy.
        clean = done.returncode == 0 and not split_findings(text)
        if done.returncode not in (0, 1):
            text += f"\n{file.relative_to(ROOT)}: clang-tidy ended with code {done.returncode}"
        elif key and key == self._key(file, flags):  # The files may have been edited meanwhile.
            draft = self._verdicts / f"{key}.{os.getpid()}"
            draft.write_text(json.dumps([clean, text]))
            draft.replace(self._verdicts / key)
        return Verdict(clean, text, time.monotonic() - start)
