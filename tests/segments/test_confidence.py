import numpy as np

from homes import MONDAY
from meterseg.block import offsets_of
from meterseg.clustering.model import ClusterModel
from meterseg.features.days import DayMatrix
from meterseg.segments.confidence import confidence


def test_confidence_is_the_rate_at_which_labels_are_kept():
    rng = np.random.default_rng(0)
    meters, length = 4000, 28
    model = ClusterModel("kmeans", rng.normal(size=(5, 6)))
    truth, noise = rng.normal(size=(meters, 1, 6)), rng.uniform(0.3, 3, (meters, 1, 1))

    def period():
        values = (truth + noise * rng.normal(size=(meters, length, 6))).reshape(-1, 6)
        dates = np.tile(MONDAY + np.arange(length), meters)
        days = DayMatrix(offsets_of([length] * meters), dates, values)
        means = days.replicate_means(values)[:, :, 0]
        return means[:, 0], means[:, 1:] - means[:, :1]

    points, deviations = period()
    labels = model.assign(points)[0]
    sure = confidence(model, points, deviations, labels)
    kept = model.assign(period()[0])[0] == labels
    for low, high in [(0.3, 0.7), (0.7, 0.9), (0.9, 1)]:
        band = (sure > low) & (sure <= high)
        assert band.sum() > 300
        assert -0.02 < kept[band].mean() - sure[band].mean() < 0.08
