"""The calls that are simulated."""
from collections.abc import Iterable

from simulator import Point

KIB = 1 << 10
MIB = 1 << 20
RANKS_PER_NODE = 8
SIZES = (8, 64, 512, 4 * KIB, 32 * KIB, 256 * KIB, 2 * MIB, 16 * MIB, 64 * MIB)
EQUAL_BLOCKS = ("allgather", "alltoall", "gather", "scatter")


def points(collective: str, ranks: int, sizes: Iterable[int] = SIZES,
           ranks_per_node: int = RANKS_PER_NODE) -> list[Point]:
    """Where every rank has an equal block, a size grows to the next that gives each a whole one."""
    unit = ranks if collective in EQUAL_BLOCKS else 1
    whole = {0} if collective == "barrier" else {-(-size // unit) * unit for size in sizes}
    return [Point(collective, ranks, size, ranks_per_node) for size in sorted(whole)]


def size_name(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{size / unit:.3g} {name}"
    return f"{size} B"
