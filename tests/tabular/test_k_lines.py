"""The batch reference skips most contests between directions, and must end as if it held them all."""

import numpy as np
import pytest

import striosome
from striosome.tabular import clustering
from striosome.tasks import Replays


@pytest.mark.parametrize("seed", range(3))
def test_an_ascent_is_the_plain_alternation(seed):
    rng, world = np.random.default_rng(seed), striosome.load_world("numbered:8x8")
    replays = Replays(world.moves, 10, cues=0.3 * rng.normal(size=(64, 2)))
    x = clustering.traces(replays, replays.sample(1000, rng))
    dense = x.toarray()
    u = dense[:6].T.copy()
    found, found_score = clustering._ascend(clustering._Rows.of(x), u)

    scores = [-np.inf, 0.0]
    while scores[-1] - scores[-2] > clustering.CONVERGED * scores[-1]:
        overlap = dense @ u
        won = overlap * np.eye(6)[np.abs(overlap).argmax(axis=1)]
        scores.append((won**2).sum(axis=1).mean())
        u = dense.T @ won / np.linalg.norm(dense.T @ won, axis=0)
    assert len(scores) > 6
    assert found_score == pytest.approx(scores[-1])
    assert found == pytest.approx(u)
