"""Checks the schedules in this folder against PSPLIB's files, with the standard library alone.

Each `NAME.txt` lists the start of every job of `NAME.sm`, in the file's order.

python experiments/under_the_table/verify.py FOLDER_WITH_THE_SM_FILES_AND_BEST_CSV
"""

import csv
import pathlib
import sys


def rows_under(text, title):
    """The lines of whole numbers between a title and the next line of stars."""
    lines = (line.split() for line in text.split(title)[1].split("*")[0].splitlines())
    return [list(map(int, words)) for words in lines if words and all(map(str.isdecimal, words))]


def makespan(text, starts):
    """Raises `ValueError` unless the starts keep to every precedence and every capacity."""
    jobs, (capacities,) = rows_under(text, "REQUESTS/DURATIONS"), rows_under(text, "RESOURCEAVAILABILITIES")
    if len(starts) != len(jobs) or min(starts) < 0:
        raise ValueError("there must be one start, 0 or more, for each job")
    ends = [start + job[2] for start, job in zip(starts, jobs, strict=True)]
    for job, _, _, *successors in rows_under(text, "PRECEDENCE RELATIONS"):
        for successor in successors:
            if starts[successor - 1] < ends[job - 1]:
                raise ValueError(f"job {successor} starts before job {job} ends")
    for time in range(max(ends)):
        running = [job for job, start, end in zip(jobs, starts, ends, strict=True) if start <= time < end]
        for number, capacity in enumerate(capacities):
            if sum(job[3 + number] for job in running) > capacity:
                raise ValueError(f"resource {number + 1} is overdrawn at {time}")
    return max(ends)


def main(data):
    table = {row["name"]: row for row in csv.DictReader((data / "best.csv").read_text().splitlines())}
    for file in sorted(pathlib.Path(__file__).parent.glob("*.txt")):
        found = makespan((data / f"{file.stem}.sm").read_text(), list(map(int, file.read_text().split())))
        print(f"{file.stem}: feasible, {found}; September 2024's table has {table[file.stem]['upper_bound']}")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
