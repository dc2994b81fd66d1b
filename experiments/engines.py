"""Real Dask and real Snakemake, following our plans and their own, by turns. Sleeps stand for the work.

python -m experiments.engines dask dask-memory snakemake run [--repeats 3] [--stretch 1]
"""

import argparse

from experiments import report
from experiments.engines_parts import on_dask, on_run, on_snakemake

PARTS = {
    "dask": on_dask.run,
    "dask-memory": on_dask.run_memory,
    "snakemake": on_snakemake.run,
    "run": on_run.run,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--stretch", type=float, default=1, help="multiplies every sleep")
    options = parser.parse_args()
    print(report.hardware(), flush=True)
    for name in options.parts:
        PARTS[name](options)
