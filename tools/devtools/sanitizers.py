"""Lets a Python load the library of a build with AddressSanitizer."""

import re
from pathlib import Path

from devtools.host import output_of


def python_environment(library: Path) -> dict[str, str]:
    """Empty for any other build. The sanitizer has to be loaded first, and libstdc++ with it."""
    paths = dict(re.findall(r"(libasan|libstdc\+\+)\.so\S* => (/.*) \(", output_of("ldd", library)))
    if "libasan" not in paths:
        return {}
    preload = ":".join(path for _, path in sorted(paths.items()))
    # Python itself does not free all that it has when it ends.
    return {"LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0"}
