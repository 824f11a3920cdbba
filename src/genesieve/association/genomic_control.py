"""The genomic inflation factor (Devlin and Roeder 1999)."""

_MEDIAN_CHI_SQUARE = 0.4549364231195724
_SPREAD = 2.33  # the standard error of lambda, times the root of the number of independent tests


def genomic_lambda(median_chi_square: float, n_tests: int) -> tuple[float, float]:
    """Lambda, and its standard error if the tests are null and independent."""
    return float(median_chi_square / _MEDIAN_CHI_SQUARE), float(_SPREAD / n_tests**0.5)
