"""Functions that are right, and functions that are subtly wrong, for the checks of `bench`."""

from . import attention, layers, losses, quantisers, selection
from .family import Family

FAMILIES = [
    family
    for module in (attention, layers, losses, quantisers, selection)
    for family in vars(module).values()
    if isinstance(family, Family)
]
