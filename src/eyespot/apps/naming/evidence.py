"""What the faces with a name say of every face: the one step that spreads names."""

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.errors import InputError
from eyespot.methods.faces.templates import solve_ridge, stranger_scores

MAX_FACES = 10_000

# Chosen on films and photos composed from people 0 to 29 of lfw-people.

# A person's own faces score this many of the strangers' deviations above them, times the root
# of the number of examples, up to a limit.
_PER_EXAMPLE = 2.2
_MOST_APART = 4.5
# So many faces are too turned or blurred to look like their owner.
_SPOILT = 0.03
_ENOUGH_STRANGERS = 30


class Likeness:
    """Ridge regression from the `known` ones among the (N, length) unit `vectors` to names."""

    def __init__(self, vectors: np.ndarray, known: np.ndarray) -> None:
        if len(known) > MAX_FACES:
            raise InputError(f"At most {MAX_FACES:,} faces or tracks can be named together.")
        self._known = known
        with serial_libraries():
            self._products = vectors @ vectors[known].T
        self._inverse = solve_ridge(self._products[known], np.eye(len(known), dtype=np.float32))

    def odds(self, shares: np.ndarray, strangers: np.ndarray | None = None) -> np.ndarray:
        """(N, names) how much likelier each face is under each name than as a stranger's.

        `shares` is (known, names), the probability of each name. No face vouches for itself.
        `strangers` marks the pairs known not to belong together; by default, all but the best.
        """
        shares, known = shares.astype(np.float32), self._known
        with serial_libraries():
            weights = self._inverse @ shares
            scores = self._products @ weights
        lengths = np.sqrt((weights * scores[known]).sum(0).clip(1e-12))
        scores[known] = shares - weights / self._inverse.diagonal()[:, None]
        scores /= lengths
        examples = np.tile(shares.sum(0), (len(scores), 1))
        examples[known] -= shares
        if strangers is None:
            strangers = scores < scores.max(1, keepdims=True)
        usual, others = stranger_scores(weights / lengths), scores[strangers & (examples > 0.1)]
        trust = min(len(others) / _ENOUGH_STRANGERS, 1)
        mean = np.interp(trust, (0, 1), (usual.mean, others.mean() if trust else 0))
        spread = np.interp(trust, (0, 1), (usual.stdev, max(others.std(), 0.03) if trust else 0))
        apart = np.minimum(_PER_EXAMPLE * np.sqrt(examples.clip(0)), _MOST_APART)
        log_odds = apart * (scores - mean) / spread - apart**2 / 2
        return np.asarray(_SPOILT + (1 - _SPOILT) * np.exp(np.minimum(log_odds, 20)))
