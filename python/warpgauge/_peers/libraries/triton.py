"""Our own Triton kernels, in the package `triton`."""

from .. import Function, find

DESCRIPTOR = """{
  "title": "Triton", "imports": "triton", "package": "triton", "compiles": true, "our_code": true,
  "pdl": true, "benchmarks": ["op/*"]
}"""


def function_for(benchmark: str) -> Function:
    return find("triton", benchmark)
