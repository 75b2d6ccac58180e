"""What the tests need in a build with AddressSanitizer."""

import os

import pytest

# Only tools/run-tests preloads it. Browsers and compilers do not run that way, so a child process
# loads it late, if at all.
IS_SANITIZED = "libasan" in os.environ.get("LD_PRELOAD", "")
if IS_SANITIZED:
    del os.environ["LD_PRELOAD"]
    os.environ["ASAN_OPTIONS"] = "verify_asan_link_order=0"


def pytest_runtest_setup(item):
    if IS_SANITIZED and (marker := item.get_closest_marker("unsanitized")):
        pytest.skip(f"{marker.args[0]}, which AddressSanitizer does not allow")


@pytest.fixture(scope="session")
def is_sanitized():
    return IS_SANITIZED
