from itertools import combinations
from math import comb, factorial, log

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from genesieve.errors import InputError
from genesieve.genotypes import GenotypeMatrix, open_bed
from genesieve.selection import Problem, criterion_value, stepwise
from genesieve.selection.criteria import PENALTIES
from genesieve.selection.george_foster import fixed_penalty
from genesieve.selection.tableau import Tableau


def rss(response, *columns):
    return sm.OLS(response, np.column_stack([np.ones(len(response)), *columns])).fit().ssr


def test_tableau__prices_equal_refits_after_moves(study):
    x, table = study
    problem = Problem(x, table.y, covariates=table.age)
    tableau = Tableau(problem.system.gram(problem.predictors, np.arange(10)), [3, 5])
    tableau.add(0)
    tableau.add(7)
    tableau.drop(1)

    def refit(model):
        return rss(table.y, table.age, x[:, model])

    outside = [1, 2, 4, 5, 6, 8, 9]
    assert tableau.model == [3, 0, 7]
    assert tableau.rss == pytest.approx(refit([3, 0, 7]))
    assert tableau.rss - tableau.gains()[outside] == pytest.approx([refit([3, 0, 7, j]) for j in outside])
    assert tableau.rss + tableau.losses() == pytest.approx([refit(m) for m in ([0, 7], [3, 7], [3, 0])])
    swapped = tableau.rss + tableau.losses()[1] - tableau.gains_without()[1, outside]
    assert swapped == pytest.approx([refit([3, 7, j]) for j in outside])


def test_criterion_value__follows_the_published_formulas(study):
    x, table = study
    n, p, k = 80, 5000, 3
    mbic = k * log(n) + 2 * k * log(p / 4)
    mbic2, maic = mbic - 2 * log(factorial(k)), 2 * k + 2 * k * log(p / 0.5 - 1)
    expected = {
        "aic": 2 * k,
        "bic": k * log(n),
        "mbic": mbic,
        "mbic1": mbic2 - sum(log(log(n * p**2 / i**2)) for i in (1, 2, 3)),
        "mbic2": mbic2,
        "maic": maic,
        "maic2": maic - 2 * log(factorial(k)),
        "ebic": k * log(n) + 2 * log(comb(p, k)),
        "ric": 2 * k * log(p),
    }
    problem, deviance = Problem(x, table.y, n_features=p), n * log(rss(table.y, x[:, :3]) / n)
    found = {name: criterion_value(problem, (0, 1, 2), criterion=name) - deviance for name in PENALTIES}
    assert found == pytest.approx(expected)


def test_fixed_penalty__is_the_bayes_threshold():
    assert fixed_penalty(9, 0.02) == pytest.approx(11.206917)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("criterion", ["aic", "mbic2"])
def test_stepwise__finds_the_minimum_of_all_models(study, criterion, binary):
    x, table = study
    problem = Problem(x[:, :8], table.case if binary else table.y, covariates=table.age, binary=binary)
    models = [model for size in range(9) for model in combinations(range(8), size)]
    best = min(models, key=lambda m: criterion_value(problem, m, criterion=criterion, small_sample=True))
    assert tuple(stepwise(problem, criterion=criterion).features) == best


@pytest.mark.parametrize("case", range(10))
def test_stepwise__has_the_values_of_bigstep_and_ends_no_higher(examples, stored, case):
    reference = stored("bigstep.tsv").iloc[case]
    bed = examples / f"{reference.genotypes}.bed"
    fam, bim = (pd.read_csv(bed.with_suffix(end), sep=r"\s+", header=None) for end in (".fam", ".bim"))
    sheet = pd.read_csv(bed.with_name("phenotypes.tsv"), sep="\t", index_col="IID").reindex(fam[1])
    sheet = sheet[[reference.trait, *["QCOV1", "QCOV2", "CAT_COV"] * int(reference.adjusted)]]
    matrix = GenotypeMatrix(open_bed(bed, len(fam)), np.flatnonzero(sheet.notna().all(axis=1)))
    kept = ((np.abs(matrix.means - 1) <= 0.98 + 1e-12) & (bim[3] > 0)).to_numpy()
    values = pd.get_dummies(sheet.dropna(), drop_first=True).to_numpy(float)
    problem = Problem(matrix.subset(kept), values[:, 0], covariates=values[:, 1:])
    model = pd.Index(bim[1][kept]).get_indexer(reference.model.split(","))
    value = criterion_value(problem, model, criterion=reference.criterion, bigstep=True)
    assert value == pytest.approx(reference.value, abs=1e-8)
    found = stepwise(problem, criterion=reference.criterion, small_sample=False)
    assert found.facts["bigstep_value"] <= reference.value + 1e-8


def test_stepwise__screens_by_t_then_finds_a_feature_with_no_marginal_effect(rng):
    x = rng.normal(size=(300, 6000))
    x[:, 5000] += x[:, 10]
    response = 2 * x[:, 10] - x[:, 5000] + rng.normal(size=300)
    found = stepwise(Problem(x, response))
    screen = pd.DataFrame(found.screen).set_index("feature")
    strength = np.abs((response - response.mean()) @ (x / x.std(axis=0)))
    assert screen.index[:100].tolist() == np.argsort(-strength)[:100].tolist()
    assert found.features.tolist() == [10, 5000]
    assert screen.loc[5000, ["round", "rank"]].tolist() == [2, 1]


@pytest.mark.parametrize("criterion", ["cml", "mml", "ebic", "mbic1", "maic2"])
@pytest.mark.parametrize("binary", [False, True])
def test_stepwise__other_criteria_find_clear_signals(rng, criterion, binary):
    x = rng.normal(size=(400, 1000))
    response = x[:, :3].sum(axis=1) + rng.normal(size=400)
    found = stepwise(Problem(x, response > 0 if binary else response, binary=binary), criterion=criterion)
    assert found.features[:3].tolist() == [0, 1, 2]
    assert len(found.features) <= 5


@pytest.mark.parametrize("binary", [False, True])
def test_stepwise__leaves_noise_alone(rng, binary):
    x = rng.normal(size=(60, 1000))
    responses = rng.normal(size=(100, 60))
    sizes = [len(stepwise(Problem(x, y > 0 if binary else y, binary=binary)).features) for y in responses]
    assert np.count_nonzero(sizes) <= 5


def test_stepwise__does_not_complete_a_separation_with_noise(rng):
    x, case, extra = rng.normal(size=(72, 3000)), np.arange(72) % 2, 0
    for _ in range(30):
        x[:, 0] = rng.normal(size=72) + 2.5 * case
        found = stepwise(Problem(x, case, binary=True))
        assert found.features[0] == 0
        extra += len(found.features) - 1
    assert extra <= 1


def test_stepwise__gives_firth_estimates_under_separation(rng):
    x, case = rng.normal(size=(60, 200)), np.arange(60) % 2
    x[:, 7] += 10 * case
    found = stepwise(Problem(x, case, binary=True))
    assert found.features.tolist() == [7]
    assert found.facts["firth"]
    assert 0 < found.effects[0] < 5


def test_stepwise__estimates_equal_statsmodels(study, rng):
    x, table = study
    whitening = np.linalg.cholesky(np.eye(80) + np.cov(rng.normal(size=(80, 20)))).T
    offset, covariance = rng.normal(0, 0.3, 80), np.linalg.inv(whitening.T @ whitening)
    twins = [
        (table.y, {"whitening": whitening}, lambda y, design: sm.GLS(y, design, sigma=covariance)),
        (table.y, {"offset": offset}, lambda y, design: sm.OLS(y - offset, design)),
        (
            table.case,
            {"offset": offset, "binary": True},
            lambda y, design: sm.Logit(y, design, offset=offset),
        ),
    ]
    for response, options, twin in twins:
        found = stepwise(Problem(x, response, covariates=table.age, **options), criterion="aic")
        fit = twin(response.to_numpy(), np.column_stack([np.ones(80), table.age, x[:, found.features]])).fit()
        assert len(found.features)
        assert found.effects == pytest.approx(fit.params[2:], rel=1e-6)
        assert found.se == pytest.approx(fit.bse[2:], rel=1e-4)


def test_stepwise__shares_probability_among_copies_and_ignores_useless_columns(rng):
    x, age = rng.normal(size=(100, 50)), rng.normal(size=100)
    x[:, 9], x[:, 0], x[:, 1], x[:, 2] = -2 * x[:, 4], 3.0, np.nan, age
    found = stepwise(Problem(x, x[:, 4] + age + rng.normal(size=100), covariates=age))
    (locus,) = found.loci
    assert sorted(locus.credible_set) == sorted([*found.features, *locus.proxies]) == [4, 9]
    assert (locus.pip, locus.locus_pip) == pytest.approx((0.5, 1), abs=1e-3)


def test_stepwise__stops_at_a_perfect_fit(rng):
    x = rng.normal(size=(50, 300))
    assert stepwise(Problem(x, x[:, 3] - x[:, 8])).features.tolist() == [3, 8]


def test_stepwise__credible_sets_cover_under_ld(rng):
    x = np.repeat(rng.normal(size=(300, 30)), 10, axis=1) + 0.3 * rng.normal(size=(300, 300))
    covered = []
    for _ in range(80):
        causal = rng.choice(30, 4, replace=False) * 10 + rng.integers(10, size=4)
        found = stepwise(Problem(x, 0.4 * x[:, causal].sum(axis=1) + rng.normal(size=300)))
        covered += [np.isin(locus.credible_set, causal).any() for locus in found.loci]
    assert len(covered) > 280
    assert np.mean(covered) >= 0.93


def test_stepwise__respects_the_cap(rng):
    problem = Problem(rng.normal(size=(41, 500)), rng.normal(size=41))
    assert len(stepwise(problem, criterion="aic").features) == 10
    assert len(stepwise(problem, criterion="aic", max_size=3).features) == 3


@pytest.mark.parametrize(
    ("response", "options", "message"),
    [
        (np.arange(29.0), {}, "one row for each sample"),
        (np.full(30, np.nan), {}, "missing values"),
        (np.arange(30) % 2 + 1, {"binary": True}, "coded 0 and 1"),
        (np.arange(30) < 3, {"binary": True}, "smaller group"),
        (np.arange(30.0), {"covariates": np.arange(30.0)}, "does not vary"),
        (np.arange(30.0), {"covariates": np.eye(30)[:, :25]}, "too few"),
    ],
)
def test_problem__names_the_fault(rng, response, options, message):
    with pytest.raises(InputError, match=message):
        Problem(rng.normal(size=(30, 5)), response, **options)
