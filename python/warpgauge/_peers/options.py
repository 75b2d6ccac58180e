"""What the worker tells the peers of the case at hand."""

from dataclasses import dataclass


@dataclass
class Options:
    pdl: bool = False  # Triton's kernels use programmatic dependent launch.
    rehearsal: bool = False  # The case is only being compiled, so nothing need be timed.


options = Options()
