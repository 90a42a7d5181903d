"""Shows a comparison as a Markdown table and as a plot."""
import subprocess
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from comparison import Result
from grid import size_name


def by_collective(results: list[Result]) -> dict[str, list[Result]]:
    return {name: list(group) for name, group in groupby(results, lambda result: result.point.collective)}


def by_ranks(results: list[Result]) -> dict[int, list[Result]]:
    return {ranks: list(group) for ranks, group in groupby(results, lambda result: result.point.ranks)}


def mean(results: list[Result]) -> float:
    return geometric_mean(result.speedup for result in results)


def worst(results: list[Result]) -> float:
    return min(result.speedup for result in results)


def markdown(rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def summary(results: list[Result]) -> str:
    groups = {**by_collective(results), "All": results}
    return markdown([["Collective", "Geometric mean", "Worst point"]] + [
        [name, f"{mean(group):.2f}", f"{worst(group):.2f}"] for name, group in groups.items()])


def speedups(results: list[Result], sizes: list[int]) -> str:
    """A call that had to be larger than its size stands under the last size that it reaches."""
    rows = [["Collective", "Ranks", *map(size_name, sizes), "Mean"]]
    for name, group in by_collective(results).items():
        for ranks, line in by_ranks(group).items():
            cells = {max(size for size in sizes if size <= result.point.size): result.speedup for result in line}
            rows.append([name, f"{ranks:,}", *(f"{cells[size]:.2f}" if size in cells else "" for size in sizes),
                         f"{mean(line):.2f}"])
    return markdown(rows)


def plot(results: list[Result], path: Path) -> None:
    script = f"""
        set terminal svg size 900,640 font "sans,13" background "white"
        set output "{path}"
        set multiplot layout 2,2 title "A model, not a measurement: speed-up over the better SMPI selector"
        set logscale xy 2
        set xrange [4:2**27]
        set yrange [0.7:{max(result.speedup for result in results) * 1.2}]
        set xtics ("8 B" 8, "512 B" 512, "32 KiB" 2**15, "2 MiB" 2**21, "64 MiB" 2**26) nomirror
        set ytics (1, 1.5, 2, 3, 5, 10, 20) nomirror
        set border 3
        set grid ytics linetype 1 linecolor "#dddddd"
        set key top left reverse Left
        set arrow from graph 0, first 1 to graph 1, first 1 nohead linecolor "#555555"
    """
    styles = (("#e69f00", 7), ("#009e73", 5), ("#0072b2", 9), ("#cc3377", 13))
    for name, group in by_collective(results).items():
        lines = by_ranks(group)
        curves = (f"'-' with linespoints linewidth 2 linecolor '{colour}' pointtype {mark} pointsize 0.6 "
                  f"title '{ranks:,} ranks'" for ranks, (colour, mark) in zip(lines, styles))
        script += f"set title '{name}' noenhanced\nplot {', '.join(curves)}\n"
        for line in lines.values():
            script += "".join(f"{result.point.size} {result.speedup}\n" for result in line) + "e\n"
        script += "unset key\n"
    subprocess.run(["gnuplot"], input=script + "unset multiplot\n", text=True, check=True)
