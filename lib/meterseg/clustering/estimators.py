"""Swarm K-means and fuzzy C-means as scikit-learn estimators. Neither screens outliers."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from meterseg.clustering.cloud import Cloud
from meterseg.clustering.descent import descend
from meterseg.clustering.fuzzy import coincide, soften
from meterseg.clustering.model import ClusterModel, chunks
from meterseg.clustering.refinement import converge
from meterseg.clustering.seeding import Seeder, search_size
from meterseg.config.clustering import Seeding

_SAMPLE_POINTS = 20_000


class _CentreEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """Seeds on a sample, then converges on all rows, as the Spark job does."""

    n_clusters: int
    init: Seeding | ArrayLike
    max_iter: int
    tol: float
    random_state: Any
    _dtypes: ClassVar = [np.float64, np.float32]

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        rows = validate_data(self, X, dtype=self._dtypes)
        k = check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        if len(rows) < k:
            raise ValueError(f"n_samples={len(rows)} should be >= n_clusters={k}.")
        # The kernels work in float32 and fixed point, so they get centred data of unit range.
        self._origin = rows.mean(axis=0, dtype=np.float64)
        self._scale = float(np.ptp(rows, axis=0).max()) or 1.0
        points = self._to_unit(rows)

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        size = min(len(points), max(_SAMPLE_POINTS, search_size(k)))
        sample = Cloud(points[rng.choice(len(points), size, replace=False)])
        start = self._start(sample, self._first_centres(sample, rng))
        self._model, history = converge(start, points, self.max_iter, self.tol)

        self.cluster_centers_ = self._model.centres * self._scale + self._origin
        self.labels_, distances = self._model.assign(points)
        self.inertia_ = float(distances @ distances) * self._scale**2
        self.n_iter_ = len(history)
        self._n_features_out = k
        if (found := np.count_nonzero(np.bincount(self.labels_))) < k:
            message = f"Only {found} of {k} clusters have members. X may have duplicate rows."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest centre."""
        points = self._to_unit(self._checked(X))
        return self._model.assign(points)[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each row's distance from every centre."""
        rows = self._checked(X)
        squares = [cloud.squares(self._model.centres).T for cloud in chunks(self._to_unit(rows))]
        return np.sqrt(np.concatenate(squares), dtype=rows.dtype) * self._scale

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the sum of squared distances from the nearest centres."""
        return -float(np.square(self.transform(X).min(axis=1), dtype=np.float64).sum())

    def _start(self, sample: Cloud, centres: np.ndarray) -> ClusterModel:
        return ClusterModel("kmeans", centres)

    def _first_centres(self, sample: Cloud, rng: np.random.Generator) -> np.ndarray:
        k = self.n_clusters
        if not isinstance(self.init, str):
            given = np.asarray(self.init, np.float64)
            if given.shape != (expected := (k, self.n_features_in_)):
                raise ValueError(f"Expected init of shape {expected}, got {given.shape}.")
            return (given - self._origin) / self._scale
        seeding: Any = self.init
        if seeding not in get_args(Seeding):
            raise ValueError(f"Expected init from {get_args(Seeding)}, got {seeding!r}.")
        seeder = Seeder(sample.head(search_size(k)), seeding, rng)
        return seeder.best_descent(sample, seeder.seeds(k))

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=self._dtypes, reset=False)

    def _to_unit(self, rows: np.ndarray) -> np.ndarray:
        points = np.empty(rows.shape, np.float32)
        for start in range(0, len(rows), 2048):  # spares a second copy of all rows
            part = slice(start, start + 2048)
            points[part] = (rows[part] - self._origin) * (1 / self._scale)
        return points


class SwarmKMeans(_CentreEstimator):
    """K-means whose centres are found by a dynamic particle swarm.

    `init` names a seeding method or gives the centres. The fit stops when a pass lowers the SSE
    by at most the share `tol`. It sets `cluster_centers_`, `labels_`, `inertia_` and `n_iter_`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Seeding | ArrayLike = "dpso",
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state


class FuzzyCMeans(_CentreEstimator):
    """Fuzzy C-means, with the parameters and attributes of `SwarmKMeans`, and `m_`.

    With `m="auto"` the exponent is the largest, up to 2, that keeps the clusters apart. A number
    is used as it is, with a warning if it makes centres coincide.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | Literal["auto"] = "auto",
        init: Seeding | ArrayLike = "dpso",
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        if self.m != "auto":
            check_scalar(self.m, "m", Real, min_val=1, include_boundaries="neither")
        super().fit(X)
        self.m_ = self._model.fuzziness
        if coincide(self._model.centres, self._hard_centres):
            message = f"With m={self.m_:g} some centres coincide. Lower m, or use m='auto'."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's memberships, which sum to one."""
        points = self._to_unit(self._checked(X))
        return self._model.memberships(points).astype(np.float64)

    def _start(self, sample: Cloud, centres: np.ndarray) -> ClusterModel:
        head = sample.head(search_size(self.n_clusters))
        self._hard_centres = descend(head, centres, passes=60)[0]
        if self.m == "auto":
            return soften(head, self._hard_centres)
        return ClusterModel("fcm", centres, float(self.m))
