import numpy as np
import pytest
from scipy import special

from genesieve.selection import Problem, bayesian_lasso, dantzig, lasso, lasso_path, nested, nested_choice
from genesieve.selection.bayesian_lasso import gibbs_lasso
from genesieve.selection.dantzig import dantzig_effects
from genesieve.selection.lasso import assign_folds


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_lasso_path__equals_glmnet(study, stored, family):
    (x, table), binary = study, family == "binomial"
    reference = stored("glmnet.tsv").query("family == @family")
    problem = Problem(x, table.case if binary else table.y, covariates=table.age, binary=binary)
    path = lasso_path(problem, reference.penalty.to_numpy())
    np.testing.assert_allclose(path.T, reference.filter(like="x"), atol=1e-6)


def test_lasso_path__is_optimal_for_features_that_it_screened_out(rng):
    x = rng.normal(size=(60, 2000))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = x[:, :4].sum(axis=1) + rng.normal(size=60)
    effects = lasso_path(Problem(x, y), np.geomspace(1, 0.1, 6))[:, -1]
    gradient = x.T @ (y - x @ effects) / 60
    assert np.abs(gradient).max() <= 0.1001
    assert gradient[effects != 0] == pytest.approx(0.1 * np.sign(effects[effects != 0]), abs=1e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_lasso__does_not_predict_noise(rng, binary):
    """Screening outside the folds would give an error far below that of the mean."""
    y = np.arange(60) % 2
    found = lasso(Problem(rng.normal(size=(60, 2000)), y, binary=binary), folds=5)
    assert found.facts["cv_error_min"] > 0.85 * (2 * np.log(2) if binary else 0.25)


def test_assign_folds__keeps_groups_together_and_spreads_cases(rng):
    case = np.arange(60) < 10
    problem = Problem(rng.normal(size=(60, 3)), case, binary=True)
    assert np.bincount(assign_folds(problem, 5, None, 1)[case]).tolist() == [2] * 5
    assert not np.ptp(assign_folds(problem, 5, np.arange(60) // 3, 1).reshape(-1, 3), axis=1).any()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("method", [lasso, dantzig, bayesian_lasso])
def test_methods__keep_clear_signals(rng, method, binary):
    x = rng.normal(size=(200, 60))
    y = x[:, 5] - x[:, 30] + rng.normal(size=200)
    found = method(Problem(x, y > 0 if binary else y, binary=binary))
    strongest = np.argsort(found.effects)[[0, -1]]
    assert found.features[strongest].tolist() == [30, 5]
    assert len(found.features) < 15


def test_dantzig_effects__soft_threshold_orthonormal_features(rng):
    score = rng.normal(0, 3, 300)
    expected = np.sign(score) * np.maximum(np.abs(score) - 2, 0)
    assert dantzig_effects(np.eye(300), score, 2.0) == pytest.approx(expected, abs=1e-9)


def test_gibbs_lasso__equals_quadrature_for_one_feature(rng):
    score, total, df, penalty = 2.0, 24.0, 20, 1.5
    draws = gibbs_lasso(
        np.eye(1), np.array([score]), total=total, df=df, sweeps=8000, rng=rng, penalty=penalty
    )
    effect, sigma = np.meshgrid(np.linspace(-6, 8, 1401), np.linspace(0.3, 4, 400))
    misfit = (total - 2 * effect * score + effect**2) / (2 * sigma**2)
    posterior = special.softmax(-(df + 2) * np.log(sigma) - misfit - penalty * np.abs(effect) / sigma)
    assert draws.mean() == pytest.approx((posterior * effect).sum(), abs=0.04)


def test_nested_choice__minimises_the_posterior_loss(rng):
    for _ in range(30):
        coordinates = rng.normal(size=25) * np.where(np.arange(25) < 8, 2.5, 1)
        choice, sums, q = nested_choice(coordinates), np.cumsum(coordinates**2), np.arange(1, 26)
        profile = np.where(sums > q, sums - q - q * np.log(sums / q), 0)
        loss = np.cumsum(coordinates**2 * (1 - 2 * choice.inclusion * choice.scale / (1 + choice.scale)))
        assert choice.peb == np.append(0, profile).argmax()
        assert choice.quantile == np.append(0, loss).argmin() <= choice.median


@pytest.mark.parametrize("n", [100, 500])
def test_nested__equals_regression_on_principal_components(rng, n):
    factors = rng.normal(size=(n, 3))
    x = factors * [4, 3, 2] @ rng.normal(size=(3, 80)) + rng.normal(size=(n, 80))
    y = factors.sum(axis=1) + rng.normal(size=n)
    found, centred = nested(Problem(x, y)), x - x.mean(axis=0)
    components = np.linalg.svd(centred / centred.std(axis=0), full_matrices=False)[0][:, :3]
    assert found.facts["n_components"] == 3
    assert centred[:, found.features] @ found.effects == pytest.approx(
        components @ (components.T @ y), abs=1e-6
    )
