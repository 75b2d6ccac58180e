"""Takes folders, host names and UUIDs out of rows of results."""

import re
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

Row = dict[str, Any]

# Their values name a machine, a card or a folder, and say nothing of what was measured.
DROPPED_OPTIONS = ("--out", "--python", "--device", "--reference")
PATH_OPTIONS = ("--model", "--shapes", "--plugin")
PLUGIN_NOTE = "plugin: "

FILE_SUFFIXES = {".py", ".cu", ".so", ".json", ".gguf", ".txt", ".csv", ".tsv", ".log"}
PATH = re.compile(r"(?<![\w./*])(?:~\w*|\.{1,2})?/[^\s'\":,;()]+")
UUID = re.compile(r"\b(?:GPU|MIG)-[0-9a-f]{4,}[0-9a-f-]*", re.IGNORECASE)


def without_folders(path: str) -> str:
    """The last part may be a folder too, so only the name of a known kind of file stays."""
    if "/" not in path:
        return path
    name = PurePosixPath(path)
    return name.name if name.suffix in FILE_SUFFIXES else "PATH"


def public_command(words: list[str], groups: set[str]) -> list[str]:
    """`groups` are those of benchmarks, whose names have a slash too."""
    public = []
    for previous, word in zip(["", *words], words, strict=False):
        key, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        option = key or previous
        if option in DROPPED_OPTIONS:
            continue
        parts = [
            part
            if option == "--set" or (option not in PATH_OPTIONS and part.split("/")[0] in groups)
            else without_folders(part)
            for part in value.split(",")
        ]
        public.append(key + equals + ",".join(parts))
    return public


def typed_paths(words: list[str]) -> set[str]:
    """These may be relative or hold spaces, so that no pattern finds them in a message."""
    options = DROPPED_OPTIONS + PATH_OPTIONS
    values = {word for before, word in pairwise(words) if before in options}
    values |= {word.partition("=")[2] for word in words if word.partition("=")[0] in options}
    return {part for value in values for part in value.split(",") if "/" in part}


class Scrubber:
    """Cleans the text of the rows of `runs`."""

    def __init__(self, runs: list[Row]) -> None:
        names: dict[str, str] = {}
        for run in runs:
            host = run.get("host", "")
            names |= {host: "HOST", host.partition(".")[0]: "HOST"}
            names[run["device"].get("uuid", "")] = "UUID"
            names |= {path: without_folders(path) for path in typed_paths(run.get("command", []))}
        names.pop("", None)
        self.names = [
            (re.compile(rf"(?<![\w/]){re.escape(name)}(?![\w/])"), names[name])
            for name in sorted(names, key=len, reverse=True)
        ]

    def clean(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.clean(item) for item in value]
        if isinstance(value, dict):
            return {key: self.clean(item) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        if value.startswith(PLUGIN_NOTE):
            return PLUGIN_NOTE + without_folders(value.removeprefix(PLUGIN_NOTE))
        for pattern, stand_in in self.names:
            value = pattern.sub(stand_in.replace("\\", r"\\"), value)
        return UUID.sub("UUID", PATH.sub(lambda found: without_folders(found[0]), value))


def anonymise(rows: list[Row], prefix: str) -> None:
    """Numbers the runs after `prefix`, and the cards from 0 so that they stay apart."""
    scrubber = Scrubber([row for row in rows if row["type"] == "run"])
    groups = {row["benchmark"].split("/")[0] for row in rows if row["type"] == "result"}
    ids: dict[str, str] = {}
    cards: dict[str, int] = {}
    for row in rows:
        if row["type"] == "run":
            row["id"] = ids.setdefault(row["id"], f"{prefix}/{len(ids) + 1}")
            row["command"] = public_command(row.get("command", []), groups)
            row["host"] = ""
            index = cards.setdefault(row["device"].get("uuid", ""), len(cards))
            row["device"].update(uuid="", index=index)
        else:
            row["run"] = ids[row["run"]]
        for origin in row.get("origins", []):
            origin["model"] = without_folders(origin["model"])
        for key in row.keys() & {"command", "software", "reason", "notes", "finding", "origins"}:
            row[key] = scrubber.clean(row[key])
