"""The devices of one search, which may belong to several processes."""

import collections
import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsched._model.errors import InputError
from jaxsched._solve.loop import signals
from jaxsched._solve.loop.clock import Clock

AXIS = "devices"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()


class DeviceMesh:
    """Across processes every one runs the same host code, so all must see the same clock and the same Ctrl-C.

    Attributes:
        home: a device of this process, for the programs that are not spread.
        processes: how many the devices belong to.
        index: this one's number among them.
        leads: whether this process is the one that writes.
        interrupted: whether any process has had Ctrl-C or SIGTERM, as of the last `agree`.
    """

    def __init__(self, devices: Any) -> None:
        listed = isinstance(devices, list | tuple) and all(isinstance(d, jax.Device) for d in devices)
        if not listed or not devices:
            raise InputError(f"devices must be a list such as jax.devices(), but is {devices!r}")
        if len(set(devices)) < len(devices) or len({device.platform for device in devices}) > 1:
            raise InputError("devices must all be of one platform, and none may be named twice")
        processes = {device.process_index for device in devices}
        if processes not in ({jax.process_index()}, set(range(jax.process_count()))):
            raise InputError("devices must be this process's own, or include some of every process")
        self.mesh, self.size = Mesh(np.array(devices), (AXIS,)), len(devices)
        self.home = self.mesh.local_devices[0]
        self.index = jax.process_index() - min(processes)
        self.leads = self.index == 0
        self.interrupted = False
        self._heard: list[int] = []
        self.processes = len(processes)

    def __str__(self) -> str:
        kinds = collections.Counter(device.device_kind for device in self.mesh.devices)
        hosts = f" in {self.processes} processes" if self.processes > 1 else ""
        return ", ".join(f"{count} x {kind}" for kind, count in kinds.items()) + hosts

    def put(self, tree: Any, spec: PartitionSpec) -> Any:
        """Arrays that every process holds, `SPLIT` along their first axis or `WHOLE` on each device."""
        sharding = NamedSharding(self.mesh, spec)

        def put_one(values: Any) -> jax.Array:
            return jax.make_array_from_callback(np.shape(values), sharding, np.asarray(values).__getitem__)

        return jax.tree.map(put_one, tree)

    def get(self, tree: Any) -> Any:
        """The whole of each array, in every process."""
        if self.processes == 1:
            return jax.device_get(tree)
        return jax.device_get(_gatherer(self.mesh)(tree))

    def agree(self, clock: Clock) -> None:
        """Holds every process's clock at one reading, until the next call."""
        if self.processes > 1:
            seconds, heard = multihost_utils.process_allgather(
                np.array([clock.running, len(self._heard)], np.float32)
            ).T
            # Whoever waited for another's compiling has counted that as search.
            clock.held, self.interrupted = float(seconds.min()), bool(heard.any())

    def best_of_all(self, own: dict[str, Any], is_over: bool, heard: bool) -> tuple[dict[str, Any], bool]:
        """The processes' snapshot with the least `rating`, and whether any one's search is over."""
        arrays = {name: np.asarray(values) for name, values in own.items()}
        arrays["news"] = np.array([is_over, heard], np.int32)
        # JAX would round float64, so the arrays travel as their bits.
        rows = multihost_utils.process_allgather(
            {name: x.ravel().view(np.int32) for name, x in arrays.items()}
        )
        everyone = {
            name: np.asarray(rows[name]).view(x.dtype).reshape(-1, *x.shape) for name, x in arrays.items()
        }
        is_over, self.interrupted = everyone["news"].any(axis=0).tolist()
        winner = np.lexsort(everyone["rating"].T[::-1])[0]
        return {name: everyone[name][winner] for name in own}, is_over

    def require_same(self, *facts: object) -> None:
        """Processes that disagree would wait for each other for ever."""
        if self.processes > 1:
            digest = np.frombuffer(hashlib.sha256(repr(facts).encode()).digest(), np.uint32)
            if (multihost_utils.process_allgather(digest) != digest[None]).any():
                raise InputError("the processes were given different problems, options or checkpoints")

    @contextlib.contextmanager
    def together(self, clock: Clock) -> Iterator[None]:
        """A block in which the processes `agree`. It puts Ctrl-C and SIGTERM off until all can stop."""
        with contextlib.ExitStack() as undo:
            undo.callback(setattr, clock, "held", None)
            if self.processes > 1:
                undo.enter_context(signals.put_off(self._heard))
            self.agree(clock)
            yield


@functools.cache
def _gatherer(mesh: Mesh) -> Callable[[Any], Any]:
    return jax.jit(lambda tree: tree, out_shardings=NamedSharding(mesh, WHOLE))
