"""Finding a catalogue's views in a picture, from its pixels to verified matches."""

import math

import numpy as np

from eyespot.methods.instances.catalogue import Catalogue
from eyespot.methods.instances.hough import FEWEST_VOTES, HoughVotes, strongest_bins
from eyespot.methods.instances.scene import Scene, study
from eyespot.methods.instances.verify import Match, verify

# Chosen on made-up photos of the references of the DVD covers.
_USUAL_AREA = 4e6
"""The pixels to which a scene is reduced, unless small objects are asked for."""
_LARGEST_AREA = 32e6
_USUAL_ZOOM = 1.4
"""The most that it is enlarged by default."""
_OBJECT_SIZE = 160
"""The size in pixels to which objects of `min_size` are brought."""
_PIXELS_PER_BLOB = 500
_FEWEST_BLOBS = 400
_FAILURES = 8
"""The search ends when so many more clusters of votes have failed than have held."""
_FEWEST_FEATURES = 5


def zoom_for(area: int, min_size: float | None = None) -> float:
    """How much to enlarge or reduce a picture, to see objects down to `min_size` if given."""
    if min_size is None:
        return min(math.sqrt(_USUAL_AREA / area), _USUAL_ZOOM)
    return min(_OBJECT_SIZE / min_size, 2.0, math.sqrt(_LARGEST_AREA / area))


def study_scene(grey: np.ndarray, min_size: float | None = None) -> Scene:
    zoom = zoom_for(grey.size, min_size)
    return study(grey, zoom, max(int(grey.size * zoom**2 / _PIXELS_PER_BLOB), _FEWEST_BLOBS))


def find_matches(
    votes: HoughVotes,
    scene: Scene,
    catalogue: Catalogue,
    *,
    most: float = math.inf,
    least_visible: float = 0.15,
) -> list[Match]:
    """Try the bins, strongest first, until too many have failed; give the matches, best first.

    A vote counts for one match, so further bins of the same view yield further copies of it.
    """
    matches: list[Match] = []
    if len(scene.codes) < _FEWEST_FEATURES:
        return matches
    spent: dict[int, np.ndarray] = {}
    failures = found = 0
    for voters in strongest_bins(votes, scene.keypoints, catalogue):
        view, scene_rows = int(votes.views[voters[0]]), votes.scene_rows[voters]
        if view not in spent:
            spent[view] = np.zeros(len(scene.codes), bool)
        used = spent[view][scene_rows]
        if len(used) - np.count_nonzero(used) < max(FEWEST_VOTES, len(used) / 2):
            continue
        match = verify(votes.pick(np.sort(voters[~used])), scene, catalogue, least_visible)
        if match is not None and spent[view][match.scene_rows].mean() > 0.5:
            match = None
        real = match is not None and match.evidence > 0
        if match is not None:
            matches.append(match)
            spent[view][match.scene_rows] |= real
        spent[view][scene_rows] = True
        found, failures = found + real, failures + (not real)
        if failures >= _FAILURES + found or found >= most:
            break
    return sorted(matches, key=lambda match: -match.evidence)


def without_rivals(matches: list[Match], scene: Scene) -> list[Match]:
    """Drop each match whose features mostly belong to a better one, such as another view."""
    claimed, kept = np.zeros(len(scene.codes), bool), []
    for match in matches:
        if claimed[match.scene_rows].mean() < 0.4:
            kept.append(match)
            claimed[match.scene_rows] = True
    return kept
