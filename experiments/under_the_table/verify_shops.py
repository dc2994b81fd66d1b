"""Checks the schedules in `shops/` against the flexible job shops' files, with the standard library alone.

Each `NAME.txt` has a line for every operation of `NAME.fjs`, in the file's order: its machine and its start.

python experiments/under_the_table/verify_shops.py FOLDER_WITH_THE_FJS_FILES_AND_BEST_CSV
"""

import csv
import itertools
import pathlib
import sys


def operations(text):
    """For each operation, whether it is its job's first, and its time by machine."""
    for line in filter(str.strip, text.splitlines()[1:]):
        numbers = map(int, line.split())
        for step in range(next(numbers)):
            yield step == 0, {next(numbers): next(numbers) for _ in range(next(numbers))}


def makespan(text, plan):
    """Raises `ValueError` unless `(machine, start)` pairs keep each job's order and no two overlap."""
    runs = []
    for (is_first, times), (machine, start) in zip(operations(text), plan, strict=True):
        if machine not in times:
            raise ValueError(f"operation {len(runs) + 1} cannot run on machine {machine}")
        if start < (0 if is_first else runs[-1][2]):
            raise ValueError(f"operation {len(runs) + 1} starts too early")
        runs.append((machine, start, start + times[machine]))
    for (machine, _, end), (other, start, _) in itertools.pairwise(sorted(runs)):
        if machine == other and start < end:
            raise ValueError(f"machine {machine} has two operations at {start}")
    return max(end for _, _, end in runs)


def main(data):
    table = {row["name"]: row for row in csv.DictReader((data / "best.csv").read_text().splitlines())}
    for file in sorted(pathlib.Path(__file__).parent.glob("shops/*.txt")):
        plan = [tuple(map(int, line.split())) for line in file.read_text().splitlines()]
        found = makespan((data / f"{file.stem}.fjs").read_text(), plan)
        print(f"{file.stem}: feasible, {found}; the table has {table[file.stem]['upper_bound']}")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
