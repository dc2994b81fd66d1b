"""Which devices a command searches on, and how several processes join for it."""

import contextlib
import os
from collections.abc import Iterator
from typing import Annotated, Any

import jax
import typer

from jaxsched._cli import terminal
from jaxsched._model.errors import InputError, NoScheduleError
from jaxsched._solve.devices.cpu import cpu_cores

_PATIENCE: dict[str, Any] = {
    "initialization_timeout": 120,
    "heartbeat_timeout_seconds": 30,
    "shutdown_timeout_seconds": 60,
}


def _option(*names: str, **details: Any) -> Any:
    return typer.Option(*names, **details, rich_help_panel="Several processes")


Coordinator = Annotated[str | None, _option(metavar="HOST:PORT", help="Where process 0 listens.")]
Processes = Annotated[int | None, _option(metavar="N", min=1, help="How many processes search together.")]
ProcessId = Annotated[int | None, _option(metavar="K", min=0, help="This one's number, from 0.")]
Slurm = Annotated[bool, _option("--slurm", help="Take these three from Slurm, under srun.")]


def local_devices() -> list[Any] | None:
    """All GPUs if there are several. `solve` uses one GPU, or all CPU cores, by itself."""
    return jax.devices() if jax.default_backend() != "cpu" and jax.device_count() > 1 else None


@contextlib.contextmanager
def joined(coordinator: str | None, count: int | None, number: int | None, slurm: bool) -> Iterator[bool]:
    """Joins the other processes, if the options name any, and says whether it did."""
    given = [value is not None for value in (coordinator, count, number)]
    if not slurm and not any(given):
        yield False
        return
    if slurm and "SLURM_STEP_NODELIST" not in os.environ:
        raise InputError("--slurm was given, but srun did not start this process")
    if not slurm and not all(given):
        raise InputError(
            "--coordinator, --processes and --process-id go together; give all three, or --slurm"
        )
    if coordinator is not None and not coordinator.rpartition(":")[2].isdecimal():
        raise InputError(f"--coordinator must be HOST:PORT, but is {coordinator!r}")
    if count is not None and number is not None and number >= count:
        raise InputError(f"--process-id must be under --processes, which is {count}, but is {number}")

    jax.config.update("jax_num_cpu_devices", cpu_cores())
    # That service would take SIGTERM for itself.
    jax.config.update("jax_enable_preemption_service", False)
    # JAX would otherwise look for a cluster by asking cloud metadata addresses.
    detection = "slurm" if slurm else "deactivate"
    gpu = _gpu_under_slurm() if slurm else None
    jax.distributed.initialize(
        coordinator, count, number, local_device_ids=gpu, cluster_detection_method=detection, **_PATIENCE
    )
    try:
        with _standard_output_closed():
            yield True
    except (InputError, NoScheduleError) as error:
        _leave(error, terminal.BAD_INPUT)
    except jax.errors.JaxRuntimeError as error:
        cause = str(error).splitlines()[0]
        advice = "With --checkpoint, the same command resumes it, on any number of processes"
        _leave(f"the search lost one of its processes ({cause}). {advice}", terminal.LOST_PROCESS)


def _gpu_under_slurm() -> int | None:
    """This process's GPU, counted among those that it sees; `None` leaves the choice to JAX.

    JAX gives a node's k-th process GPU k. With `--gpus-per-task`, each sees only its own, as GPU 0.
    """
    visible, rank = os.environ.get("CUDA_VISIBLE_DEVICES"), os.environ.get("SLURM_LOCALID", "")
    if not visible or not rank.isdecimal() or os.environ.get("JAX_LOCAL_DEVICE_IDS"):
        return None
    return int(rank) % len(visible.split(","))


@contextlib.contextmanager
def _standard_output_closed() -> Iterator[None]:
    """The library behind the CPU's collective operations greets there, which would spoil `--json`."""
    kept = os.dup(1)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _leave(message: object, status: int) -> None:
    """Ends at once: an orderly exit would wait for the other processes."""
    terminal.complain("error", message)
    os._exit(status)
