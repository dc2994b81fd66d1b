"""Which GPU a process takes when it joins others. A stand-in takes the call, so nothing connects."""

from unittest import mock

import jax
import pytest

from jaxsched._cli import cluster


@pytest.fixture
def gpu_taken(monkeypatch):
    """Joins with these variables set, and gives the GPU that JAX is asked for."""

    def join(options, **variables):
        for name in "CUDA_VISIBLE_DEVICES", "JAX_LOCAL_DEVICE_IDS", "SLURM_LOCALID":
            monkeypatch.delenv(name, raising=False)
        for name, value in (variables | {"SLURM_STEP_NODELIST": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        with (
            mock.patch.object(jax.distributed, "initialize", autospec=True) as initialize,
            mock.patch.object(jax.config, "update"),
            cluster.joined(*options),
        ):
            return initialize.call_args.kwargs["local_device_ids"]

    return join


SLURM = None, None, None, True


@pytest.mark.parametrize(
    ("visible", "gpu"),
    [
        pytest.param("0,1,2,3", 3, id="--gpus-per-node"),
        pytest.param("4,5,6,7", 3, id="a part of a node"),
        pytest.param("0", 0, id="--gpus-per-task"),
        pytest.param("3", 0, id="--gpus-per-task without cgroups"),
        pytest.param("GPU-8932f937", 0, id="by UUID"),
        pytest.param("6,7", 1, id="two for each task"),
    ],
)
def test_under_slurm_a_process_takes_a_gpu_that_it_sees(gpu_taken, visible, gpu):
    assert gpu_taken(SLURM, SLURM_LOCALID="3", CUDA_VISIBLE_DEVICES=visible) == gpu


def test_jax_chooses_without_gpus_without_slurm_and_where_the_user_has_told_it(gpu_taken):
    assert gpu_taken(SLURM, SLURM_LOCALID="3") is None
    assert gpu_taken(SLURM, SLURM_LOCALID="3", CUDA_VISIBLE_DEVICES="") is None
    assert gpu_taken(SLURM, SLURM_LOCALID="3", CUDA_VISIBLE_DEVICES="0,1", JAX_LOCAL_DEVICE_IDS="0,1") is None
    assert gpu_taken(("127.0.0.1:1", 2, 1, False), SLURM_LOCALID="1", CUDA_VISIBLE_DEVICES="0,1") is None
