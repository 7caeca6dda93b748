"""Lu et al.'s graphs of like homes, kept sparse by linking only the nearest few."""

import re

import numpy as np
from scipy.sparse import csr_array

_LINKS = 10
_HIGH_POWER_KW = 1.0
# The published weights suit a complete graph of 264 homes. Each link here stands for its share.
_PER_LINK = 264 / _LINKS
_HIGH_POWER_WEIGHT, _LOW_POWER_WEIGHT, _AREA_WEIGHT = 0.001, 0.1, 0.001
_AIR_CONDITIONING = re.compile(r"cool|air.?con|hvac|heat.?pump|^a/?c\d*$|^air\d*$", re.IGNORECASE)


def neighbour_graphs(
    uses: tuple[str, ...], x: np.ndarray, area_m2: np.ndarray, period: np.ndarray, strength: float
) -> list[csr_array]:
    """G_i for x (uses, hours, n). Floor area links air conditioning, within one `period`."""
    graphs = []
    for use, columns in zip(uses, x, strict=True):
        unit = columns / np.linalg.norm(columns, axis=0).clip(min=1e-12)
        high_power = np.quantile(columns, 0.99) > _HIGH_POWER_KW
        graph = _nearest(unit.T @ unit) * (_HIGH_POWER_WEIGHT if high_power else _LOW_POWER_WEIGHT)
        if _AIR_CONDITIONING.search(use):
            # The cosine of two numbers is always one, so areas are compared by their ratio.
            alike = np.minimum.outer(area_m2, area_m2) / np.maximum.outer(area_m2, area_m2)
            graph += _nearest(np.nan_to_num(alike) * np.equal.outer(period, period)) * _AREA_WEIGHT
        graphs.append((graph * (strength * _PER_LINK)).astype(x.dtype))
    return graphs


def _nearest(similarity: np.ndarray) -> csr_array:
    np.fill_diagonal(similarity, 0)
    columns = np.argsort(-similarity, axis=1, kind="stable")[:, :_LINKS]
    rows = np.indices(columns.shape)[0]
    links = similarity[rows, columns].ravel(), (rows.ravel(), columns.ravel())
    graph = csr_array(links, shape=similarity.shape)
    return (graph + graph.T) / 2
