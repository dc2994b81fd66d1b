"""jaxsched beside HEFT, CP-SAT, SAGA's heuristics and the 2013 algorithm.

python -m experiments.benchmark [PART ...]

An option that takes times and is given none leaves its method out.
"""

import argparse
import warnings

from experiments import report
from experiments.benchmark_parts import large, small, suite

PARTS = {part.__name__: part for part in (large.scale, large.growth, large.batch, small.sinnen, small.saga)}
PARTS["suite"] = suite.run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--small-seeds", type=int, default=3, help="for sinnen, saga and scale")
    parser.add_argument("--seconds", type=float, nargs="+", default=[0.1, 0.5, 2, 10])
    parser.add_argument("--paper-seconds", type=float, nargs="*", default=[2])
    parser.add_argument("--cp-sat-seconds", type=float, nargs="*", default=[0.5, 2, 10])
    parser.add_argument(
        "--saga-seconds", type=float, default=10, help="for each heuristic; 0 leaves SAGA out"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    # What the readers say of recorded workflows is beside the point here.
    warnings.filterwarnings("ignore", category=UserWarning, message="(?!jaxsched's CUDA)")
    print(report.hardware(), flush=True)
    for name in options.parts or PARTS:
        PARTS[name](options)


if __name__ == "__main__":
    main()
