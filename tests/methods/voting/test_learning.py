import numpy as np

from eyespot.methods.voting.examples import covered
from eyespot.methods.voting.max_margin import fit_votes


def test_a_word_votes_for_the_place_where_objects_have_it_and_none_votes_against():
    words = np.random.default_rng(0).integers(1, 6, size=(400, 3, 5))
    labels = np.repeat([1.0, -1.0], 200)
    words[:200, 1, 4], words[200:, 1, 0] = 0, 0
    votes, bias = fit_votes(words, labels, 6)
    assert np.unravel_index(votes.argmax(), votes.shape) == (0, 1, 4)
    assert votes.min() >= 0
    scores = votes[words, *np.indices((3, 5))].sum((1, 2)) + bias
    np.testing.assert_array_equal(np.sign(scores), labels)


def test_a_share_of_the_objects_gets_one_rectangle_of_background():
    objects, background = np.zeros((500, 12, 20, 32), np.uint8), np.ones((3, 12, 20, 32), np.uint8)
    hidden = covered(objects, background, 0.6, np.random.default_rng(0))[..., 0]
    shares = hidden.mean((1, 2))
    assert 0.5 < (shares > 0).mean() < 0.7
    assert 0.15 < shares[shares > 0].min() < shares.max() < 0.55
    np.testing.assert_array_equal(hidden, hidden.max(2)[:, :, None] * hidden.max(1)[:, None])
    assert not objects.any()
