"""Workflows in the shape of Montage, which stitches images of the sky into a mosaic."""

import math

from jaxsched._generators.arguments import generator_for
from jaxsched._generators.costs import with_spread_costs
from jaxsched._model.counts import require_whole
from jaxsched._model.problem import Problem

# What an edge carries: a whole image, or a few fitted numbers.
_IMAGE, _TABLE = 1.0, 0.01


def montage(
    size: int, processors: int = 8, *, ccr: float = 1.0, heterogeneity: float = 1.0, seed: int = 0
) -> Problem:
    """A mosaic of `size` images on a square grid: a little under `5 * size` tasks.

    Images are projected, overlapping pairs are compared, one background model is fitted to all
    pairs, each image is corrected by it, and all are added up. The shape is Montage's; the times are
    drawn, not recorded. `ccr` and `heterogeneity` are as in `layered`.
    """
    require_whole(2, size=size)
    random = generator_for(2 * size + _overlap_count(size) + 5, processors, seed)
    names: list[str] = []
    work: list[float] = []
    edges: list[tuple[int, int]] = []
    volume: list[float] = []

    def add(program: str, time: float, images: list[int], tables: list[int]) -> int:
        task = len(names)
        names.append(f"{program}_{task}")
        work.append(time * random.lognormal(sigma=0.3))
        edges.extend((parent, task) for parent in images + tables)
        volume.extend([_IMAGE] * len(images) + [_TABLE] * len(tables))
        return task

    projected = [add("mProject", 60, [], []) for _ in range(size)]
    fits = [add("mDiffFit", 10, [projected[one], projected[other]], []) for one, other in _overlaps(size)]
    model = add("mBgModel", 20, [], [add("mConcatFit", 10, [], fits)])
    corrected = [add("mBackground", 20, [image], [model]) for image in projected]
    mosaic = add("mAdd", 30, corrected, [add("mImgtbl", 5, [], corrected)])
    add("mViewer", 15, [mosaic], [])
    return with_spread_costs(random, "montage", work, edges, processors, ccr, heterogeneity, volume, names)


def _overlaps(images: int) -> list[tuple[int, int]]:
    """Each image with its neighbours to the right, below, and diagonally below."""
    width = _width(images)
    return [
        (image, image + offset)
        for image in range(images)
        for offset in ((1, width, width + 1) if (image + 1) % width else (width,))
        if image + offset < images
    ]


def _overlap_count(images: int) -> int:
    """The length of `_overlaps`, without the memory for it."""
    width = _width(images)
    right, below, diagonal = (max(images - offset, 0) for offset in (1, width, width + 1))
    return right - right // width + below + diagonal - diagonal // width


def _width(images: int) -> int:
    return math.isqrt(images - 1) + 1
