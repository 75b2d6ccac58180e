"""What `warpgauge.bench` returns."""

import json
import os
from ctypes import c_void_p
from typing import Any

from ._library import check, library


class Measurement:
    """One checked and timed function. A figure that was not measured is None."""

    def __init__(self, handle: c_void_p, software: dict[str, str]) -> None:
        self._handle = handle
        self._destroy = library().wg_result_destroy
        self.row: dict[str, Any] = json.loads(library().wg_result_json(handle))
        """As in results.jsonl."""
        self.software = software
        """The versions of Python, PyTorch and Triton, which `save` stores with the row."""
        self.status: str = self.row["status"]
        self.reason: str = self.row.get("reason", "")
        self.metrics: dict[str, float] = self.row["metrics"]
        self.time_us: float | None = self.metrics.get("time_us")
        self.bandwidth_gbs: float | None = self.metrics.get("bandwidth_gbs")
        self.gflops: float | None = self.metrics.get("gflops")
        self.percent_of_ceiling: float | None = self.metrics.get("percent_of_ceiling")

    def __del__(self) -> None:
        self._destroy(self._handle)

    def __reduce__(self) -> str:
        raise TypeError("a Measurement cannot be copied or pickled; its `row` can")

    def __repr__(self) -> str:
        return str(library().wg_result_text(self._handle).decode())

    @property
    def ok(self) -> bool:
        """Whether it was checked, and right."""
        return self.status == "ok"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Adds it and its ceilings to the folder's results.jsonl, for `report` and `compare`."""
        check(library().wg_result_save(self._handle, os.fsencode(folder)))
