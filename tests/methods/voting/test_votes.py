import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from eyespot.methods.voting.codebook import Codebook
from eyespot.methods.voting.votes import Votes
from eyespot.parts.cells import PADDING, Fhog
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Window

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (67, 141), (530, 20)])
@pytest.mark.parametrize(("rows", "columns"), [(3, 3), (5, 18), (7, 19)])
def test_a_window_scores_the_votes_of_the_nearest_words(shape, rows, columns):
    rng = np.random.default_rng(0)
    codebook = Codebook.learn(rng.integers(60, size=(80, 3, 3, 32)), 5, 0)
    votes = rng.random((5, rows - 2, columns - 2), np.float32)
    scorer = Votes(
        window=Window(rows, columns, columns, rows), codebook=codebook, votes=votes, bias=-1
    )
    planes = rng.integers(256, size=(1, *shape), dtype=np.uint8)
    pyramid = Pyramid(Fhog().source(planes), 6, (PADDING, PADDING))
    words, _ = scorer.tally(pyramid[0])
    hits = scorer.scan(pyramid, 0)
    if min(shape) == 1:
        assert hits is None
        return
    patches = sliding_window_view(pyramid[0][12:-12, 12:-12], (3, 3, 32))
    places = (np.einsum("yxnijc,aijc->yxna", patches, codebook.axes) + codebook.origin).clip(0, 127)
    distances = np.linalg.norm(places - codebook.points, axis=3)
    assert (np.take_along_axis(distances, words[..., None], 2)[..., 0] < distances.min(2) + 1).all()
    padded = np.pad(words.astype(int), 20, constant_values=-1)
    for hit in (hits[[n]] for n in range(min(len(hits), 5))):
        own = padded[hit.row[0] + 8 :, hit.column[0] + 8 :][: rows - 2, : columns - 2]
        cast = np.take_along_axis(votes, own[None], 0)[0] * (own >= 0)
        assert hit.score[0] == pytest.approx(cast.sum() - 1, abs=1e-4)
        assert hit.payload[0, 0] == cast.argmax()
