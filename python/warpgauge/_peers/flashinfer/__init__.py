"""The benchmarks as FlashInfer's users write them."""

import functools
import os
from typing import Any

from ..libraries import library_named


@functools.cache
def api() -> Any:
    os.environ["FLASHINFER_NO_DOWNLOAD"] = "1"  # It would fetch some kernels ready-made.
    return library_named("flashinfer").load()
