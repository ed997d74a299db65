"""Where a map's points crowd, for its contours."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from skillrag.analysis.maps.projection import Points

_CELLS = 72
_MARGIN = 0.15


def density(points: Points) -> dict[str, Any]:
    """How crowded the picture is, from 0 to 1, on a grid."""
    low, high = points.min(0), points.max(0)
    margin = _MARGIN * (high - low) + 1e-6
    extent = list(zip(low - margin, high + margin, strict=True))
    counts, xs, ys = np.histogram2d(points[:, 0], points[:, 1], _CELLS, extent)
    smooth = gaussian_filter(counts.T, 5.5 * len(points) ** (-1 / 6))
    return {
        "x": ((xs[1:] + xs[:-1]) / 2).tolist(),
        "y": ((ys[1:] + ys[:-1]) / 2).tolist(),
        "z": (smooth / smooth.max()).round(3).tolist(),
    }
