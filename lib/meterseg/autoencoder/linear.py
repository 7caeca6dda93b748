"""PCA of the windows: where the network starts, and what it has to beat."""

import numpy as np

from meterseg.autoencoder.windows import CHANNELS, Windows


def principal_components(windows: Windows, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean window, flattened, and (days x CHANNELS, size) components. Spare ones are zero."""
    rows = windows.values.reshape(len(windows), -1).astype(np.float64)
    mean = rows.mean(axis=0)
    rows -= mean
    components = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :size]
    return mean, np.pad(components, ((0, 0), (0, size - components.shape[1])))


def pca_error(windows: Windows, mean: np.ndarray, components: np.ndarray) -> float:
    """With the best code for each window's valid days, so that gaps do not handicap PCA."""
    known = windows.known.repeat(CHANNELS, axis=2).reshape(len(windows), 1, -1)
    seen = components.T * known
    centred = windows.values.reshape(len(windows), -1) - mean
    grams = seen @ components + 1e-6 * np.eye(components.shape[1])
    codes = np.linalg.solve(grams, seen @ centred[:, :, None])[:, :, 0]
    return windows.error((mean + codes @ components.T).reshape(windows.values.shape))
