"""Rebuilds the results of Mirsoleimani, Karami and Khunjush (2013), beside the published ones.

python -m experiments.paper [--parts table optima figure sorts] [--runs 3] [--largest 8192] [--figure FILE]
"""

import argparse
import pathlib

from experiments.paper_parts import benchmarks, figure, optima, sorts, table, times
from experiments.report import hardware

PARTS = "table", "optima", "figure", "sorts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="`optima` needs OR-Tools")
    parser.add_argument("--runs", type=int, default=3, help="seeds for each of the ten matrices")
    parser.add_argument("--largest", type=int, default=8192, help="the largest population")
    parser.add_argument("--figure", type=pathlib.Path, default="figure-5.png", help="where Figure 5 goes")
    options = parser.parse_args()
    populations = [size for size in benchmarks.POPULATIONS if size <= options.largest]
    print(hardware())
    if "table" in options.parts:
        times.report(table.report(populations, options.runs), populations)
    if "optima" in options.parts:
        optima.report()
    if "figure" in options.parts:
        figure.draw(options.figure, populations, options.runs)
    if "sorts" in options.parts:
        sorts.report()


if __name__ == "__main__":
    main()
