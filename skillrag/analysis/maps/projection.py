"""From states to a picture, and how far the picture can be trusted."""

import warnings
from dataclasses import dataclass
from threading import Lock
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from skillrag.errors import SkillRagError
from skillrag.loop.gates import unit_scale
from skillrag.trace import States

PROJECTIONS = {"umap": "UMAP", "tsne": "t-SNE", "pca": "PCA"}
FEWEST_POINTS = 10
_TRUST_NEIGHBOURS = 10
_MOST_COMPARED = 1000
# Under some of numba's threading layers, two UMAP calls at once abort the process.
_fitting = Lock()

Points = NDArray[np.floating]
Turn = Literal["check", "attempt"]
"""Whose hidden states: those of the Yes/No check after an attempt, or of the attempt itself."""
TURNS: tuple[Turn, ...] = ("check", "attempt")


@dataclass(frozen=True)
class Trustworthiness:
    """Whether neighbours in the picture are neighbours as states: 1 if all are, 0.5 by chance."""

    value: float
    neighbours: int
    n: int


def default_layer(count: int) -> int:
    """The probed layer that headline scores and panels use: the middle one, not the best one."""
    return (count - 1) // 2


def layer_vectors(states: States, layer: int | None = None) -> States:
    """One probed layer, by its position among them. Leading axes are kept."""
    return unit_scale(states[..., default_layer(states.shape[-2]) if layer is None else layer, :])


def directions(vectors: States, centre: States | None = None) -> States:
    """Unit vectors from the centre: states share a large mean, which would swamp their cosines."""
    offsets = vectors - (vectors.mean(0) if centre is None else centre)
    return np.asarray(offsets / (np.linalg.norm(offsets, axis=-1, keepdims=True) + 1e-12))


def principal_components(
    vectors: np.ndarray, count: int, known: np.ndarray | None = None
) -> Points:
    """With `known`, only those rows decide the axes."""
    from sklearn.decomposition import PCA

    fitted = vectors if known is None else vectors[known]
    if not np.ptp(fitted, axis=0).any():
        return np.zeros((len(vectors), count))
    axes = PCA(min(count, *fitted.shape), random_state=0)
    if known is None:
        return np.asarray(axes.fit_transform(vectors))
    return np.asarray(axes.fit(fitted).transform(vectors))


def check_enough(count: int, counted: str = "attempts made with passages") -> None:
    if count < FEWEST_POINTS:
        needed = f"the hidden states of at least {FEWEST_POINTS} {counted}"
        raise SkillRagError(f"A map needs {needed}, and there are {count}.")


def project(vectors: States, projection: str = "umap") -> Points:
    """Two coordinates each. No labels are given: with them UMAP draws clusters out of noise."""
    check_enough(len(vectors))
    if projection == "pca" or not np.ptp(vectors, axis=0).any():
        return principal_components(vectors, 2)
    return _umap(vectors) if projection == "umap" else _tsne(vectors)


def trustworthiness(vectors: States, points: Points) -> Trustworthiness:
    from sklearn import manifold

    rows = np.random.default_rng(0).permutation(len(vectors))[:_MOST_COMPARED]
    neighbours = min(_TRUST_NEIGHBOURS, (len(rows) - 1) // 2)
    value = manifold.trustworthiness(
        directions(vectors[rows]), points[rows], n_neighbors=neighbours
    )
    return Trustworthiness(float(value), neighbours, len(rows))


def _umap(vectors: States) -> Points:
    with _fitting, warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        reducer = UMAP(n_neighbors=min(15, len(vectors) - 1), metric="cosine", random_state=0)
        return np.asarray(reducer.fit_transform(vectors - vectors.mean(0)))


def _tsne(vectors: States) -> Points:
    from sklearn.manifold import TSNE

    reducer = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), random_state=0)
    return np.asarray(reducer.fit_transform(principal_components(directions(vectors), 50)))
