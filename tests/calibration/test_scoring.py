import numpy as np

from genesieve.calibration.scoring import Score, score_features, score_loci, score_steps


def test_score_features__counts_false_calls_and_wrong_signs():
    score = score_features(np.array([1, 1, 1, 0, 0], bool), np.array([2, -1, 0, 3, 0.0]), [1, 1, 1, 0, 0])
    assert score == Score(3, 1, 1, 2 / 3)
    assert (score.fdp, score.mdfdp) == (1 / 3, 2 / 3)


def test_score_steps__one_wrong_call_spoils_a_gene():
    effect = np.array([[1, 0], [1, 0], [0, 0], [1, -1.0]])
    assert score_steps([[1, 0], [1, 1], [0, -1], [0, 0]], effect) == Score(3, 1, 1, 0.5)


def test_score_loci__follows_the_sign_through_ld():
    correlation = np.array([[-0.9, 0], [0.8, 0], [0.1, 0.3]])
    assert score_loci(correlation, direction=[-1, -1, 1], effect=[1, 1]) == Score(3, 1, 1, 0.5)
