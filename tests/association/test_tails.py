import mpmath
import numpy as np
import pytest

from genesieve.association.tails import f_log_p, log_p_to_z, p_columns, t_log_p, z_log_p


def exact_f_log_p(f, df1, df2):
    with mpmath.workdps(40):
        f, df1, df2 = map(mpmath.mpf, (f, df1, df2))
        if mpmath.isinf(df2):
            return float(mpmath.log(mpmath.gammainc(df1 / 2, df1 * f / 2, regularized=True)))
        return float(mpmath.log(mpmath.betainc(df2 / 2, df1 / 2, 0, df2 / (df2 + df1 * f), regularized=True)))


@pytest.mark.parametrize("df", [1, 4.5, 29.9, 30, 41.8, 364, 5000, np.inf])
def test_t_log_p__matches_arbitrary_precision(df):
    t = np.array([1e-6, 0.3, -1, 2.5, 3.87, 6, -13, 45, 60, 1e3])
    expected = [exact_f_log_p(value**2, 1, df) for value in t]
    np.testing.assert_allclose(t_log_p(t, df), expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(("df1", "df2"), [(1, 10), (3, 89.2), (12, 4000), (3, np.inf)])
def test_f_log_p__matches_arbitrary_precision(df1, df2):
    f = np.array([1e-5, 0.7, 3, 40, 900, 1e6])
    expected = [exact_f_log_p(value, df1, df2) for value in f]
    np.testing.assert_allclose(f_log_p(f, df1, df2), expected, rtol=1e-12, atol=1e-14)


def test_t_log_p__does_not_depend_on_the_other_values():
    t = np.random.default_rng(1).normal(size=40_000) * 3
    together = t_log_p(t, 80.0)
    np.testing.assert_array_equal(together[17_001:17_010], t_log_p(t[17_001:17_010], np.full(9, 80.0)))


def test_t_log_p__edges():
    result = t_log_p([0, np.inf, np.nan, 2, 2], [50, 50, 50, np.nan, 0])
    np.testing.assert_array_equal(result, [0, -np.inf, np.nan, np.nan, np.nan])
    assert t_log_p(np.ones((3, 2)), [5, 50]).shape == (3, 2)
    assert float(f_log_p(2.0, 1, 7)) == pytest.approx(float(t_log_p(2**0.5, 7)))


def test_log_p_to_z__survives_underflow():
    log_p = np.array([np.log(5e-8), -1000 * np.log(10), float(t_log_p(60, 5000))])
    z = log_p_to_z(log_p, [1, -2, 3])
    np.testing.assert_allclose(z, [5.451310, -67.795908, 52.070745], atol=1e-6)
    np.testing.assert_allclose(z_log_p(z), log_p, rtol=1e-12)
    assert p_columns(log_p)["neg_log10_p"][1] == pytest.approx(1000)
