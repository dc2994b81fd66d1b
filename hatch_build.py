"""Builds the core with the package, as a build hook of hatchling.

`python hatch_build.py [FLAGS]` builds it in place, after a change to the C++, and needs no hatchling.
With `JAXSCHED_PLATFORM` set to a key of `TARGETS`, the wheel is cross-compiled for that platform.
"""

import os
import pathlib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

CORE = pathlib.Path(__file__).parent / "jaxsched" / "_core"
LIBRARY = CORE / "core.lib"
# A fused multiply-add would round differently from one processor to the next.
FLAGS = "-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared", "-fvisibility=hidden"
# Unless told otherwise, zig compiles for this machine's processor alone, and keeps debugging data.
ZIG = [sys.executable, "-m", "ziglang", "c++", "-mcpu=baseline", "-s", "-w"]
# Zig's target for each platform tag of a wheel.
TARGETS = {
    "manylinux_2_17_x86_64": "x86_64-linux-gnu.2.17",
    "manylinux_2_17_aarch64": "aarch64-linux-gnu.2.17",
    "macosx_11_0_arm64": "aarch64-macos.11.0",
    "win_amd64": "x86_64-windows-gnu",
}


def system_compiler() -> list[str] | None:
    """The compiler that `CXX` names, or else `c++` if it is there and knows C++17."""
    if named := os.environ.get("CXX"):
        return shlex.split(named)
    # What MinGW builds would need MinGW's own libraries at run time.
    if sys.platform == "win32":
        return None
    try:
        probe = ["c++", "-std=c++17", "-E", "-x", "c++", "-"]
        subprocess.run(probe, input=b"#include <optional>\n", capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return ["c++"]


def build(output: pathlib.Path, platform: str | None = None, flags: Sequence[str] = ()) -> None:
    """Compiles the library for this machine, or for a key of `TARGETS`."""
    compiler = [*ZIG, "-target", TARGETS[platform]] if platform else system_compiler() or ZIG
    # Running processes have the old file mapped, so it is replaced and never written to.
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        # A linker for Windows writes an import library too, which would take the name `core.lib`.
        built = pathlib.Path(folder, "core.dll")
        subprocess.run([*compiler, *FLAGS, *flags, *sorted(CORE.glob("*.cpp")), "-o", built], check=True)
        built.replace(output)


def get_build_hook() -> type:
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface
    from packaging.tags import platform_tags

    platform = os.environ.get("JAXSCHED_PLATFORM")
    if platform and platform not in TARGETS:
        raise ValueError(f"JAXSCHED_PLATFORM is {platform!r}, but must be one of {', '.join(TARGETS)}")
    # A library that is built against this system's own may not claim to run on any Linux.
    own_tag = next(tag for tag in platform_tags() if not tag.startswith(("manylinux", "musllinux")))

    class Hook(BuildHookInterface):
        def dependencies(self) -> list[str]:
            return ["ziglang~=0.17.1"] if platform or not system_compiler() else []

        def initialize(self, version: str, build_data: dict[str, Any]) -> None:
            if version == "editable":
                build(LIBRARY)
                return
            # The clone keeps the library, since the tests import the package from there.
            self.scratch = tempfile.TemporaryDirectory()
            in_place = not platform and os.access(CORE, os.W_OK)
            output = LIBRARY if in_place else pathlib.Path(self.scratch.name, LIBRARY.name)
            build(output, platform)
            build_data["force_include"][str(output)] = f"jaxsched/_core/{LIBRARY.name}"
            build_data.update(pure_python=False, tag=f"py3-none-{platform or own_tag}")

    return Hook


if __name__ == "__main__":
    build(LIBRARY, flags=sys.argv[1:])
