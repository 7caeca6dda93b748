"""Give clusters the ids and names of the last run's segments, where those persist."""

import numpy as np

from meterseg.segments.model import Segment, SegmentModel
from meterseg.segments.names import Character, distinct_names
from meterseg.tally import Tally

_LEAST_JACCARD = 0.25
_ENOUGH_IN_BOTH = 10  # meters per segment, for their moves to settle the match
_SAME_SHAPE = 0.3  # root mean square difference, between shapes with a mean of one


def identify(
    characters: list[Character], survey: Tally, previous: SegmentModel | None
) -> tuple[list[Segment], int]:
    """A segment for each cluster, and the next unused id. New ids go to the largest first."""
    shapes = np.array([c.shape.reshape(2, 24, -1).mean(axis=2).ravel() for c in characters])
    kept = _matches(shapes, survey, previous.segments) if previous else {}
    names = distinct_names(characters, {cluster: old.name for cluster, old in kept.items()})
    ids = {cluster: old.id for cluster, old in kept.items()}
    next_id = previous.next_segment_id if previous else 0
    for cluster in np.argsort(-survey["meters"][:-1], kind="stable").tolist():
        if cluster not in ids:
            ids[cluster], next_id = next_id, next_id + 1
    rounded = shapes.astype(np.float64).round(4).tolist()
    return [Segment(ids[n], names[n], rounded[n]) for n in range(len(names))], next_id


def _matches(shapes: np.ndarray, survey: Tally, old: list[Segment]) -> dict[int, Segment]:
    """By shared members, which works whatever the features. With too few of those, by shape."""
    nobody = np.zeros(len(shapes) + 1)
    shared = np.array([survey["origins"].get(segment.id, nobody)[:-1] for segment in old])
    enough = min(_ENOUGH_IN_BOTH * max(shared.shape), survey["meters"].sum() / 2)
    if shared.sum() >= enough:
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        merit = shared / either.clip(min=1) - _LEAST_JACCARD
    else:
        differences = np.array([segment.shape for segment in old])[:, None] - shapes
        merit = _SAME_SHAPE - np.sqrt((differences**2).mean(axis=2))
    matches = {}
    while merit.max() >= 0:
        segment, cluster = divmod(int(merit.argmax()), len(shapes))
        matches[cluster] = old[segment]
        merit[segment], merit[:, cluster] = -1, -1
    return matches
