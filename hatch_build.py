"""Builds the core with the package. `python hatch_build.py` builds it in place, after a change to the C++."""

import os
import pathlib
import subprocess

CORE = pathlib.Path(__file__).parent / "jaxsched" / "_core"
FLAGS = ["-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared", "-fvisibility=hidden"]


def build() -> None:
    sources = sorted(map(str, CORE.glob("*.cpp")))
    subprocess.run([os.environ.get("CXX", "c++"), *FLAGS, *sources, "-o", CORE / "core.lib"], check=True)


if __name__ == "__main__":
    build()
