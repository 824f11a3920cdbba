"""Rules on a mixture's posterior probabilities. What they promise holds if the mixture is right.

A mixture whose effects peak at zero can explain dense signal only by passing nulls off as tiny effects. With
40% of the means at 2.5, ash's lfdr would give an FDR of 0.48. So where a fit leaves far fewer nulls than the
large p-values show, these rules scale lfdr up to Storey's share of nulls, which needs no such assumption.
"""

import numpy as np

from genesieve.arrays import Floats
from genesieve.decisions.family import Decision, Family, Settings, at_last_tie
from genesieve.decisions.storey import null_share

# Storey's share counts weak effects as null, so it is somewhat above that of a mixture that is right.
_TOLERATED_RATIO = 1.3
_TOLERATED_RATIO_FOR_RISK = 2.0  # here caution has a cost too


def running_mean(error: Floats) -> Floats:
    """For each test, the mean probability of error among the tests that are at least as sure."""
    order = np.argsort(error)
    ascending, means = error[order], np.empty(error.size)
    means[order] = at_last_tie(ascending, np.cumsum(ascending) / np.arange(1, error.size + 1))
    return means


def lfdr(family: Family, settings: Settings) -> Decision:
    """The longest list whose mean lfdr is within the level (Sun and Cai 2007)."""
    error, _, warnings = _with_enough_nulls(family, _TOLERATED_RATIO)
    q = running_mean(error)
    return Decision(q, q <= settings.level, warnings=warnings)


def lfsr(family: Family, settings: Settings) -> Decision:
    """The same for lfsr, so that ``q`` is the s-value of Stephens (2017)."""
    _, error, warnings = _with_enough_nulls(family, _TOLERATED_RATIO)
    q = running_mean(error)
    return Decision(q, q <= settings.level, warnings=warnings)


def risk(family: Family, settings: Settings) -> Decision:
    """The least expected loss, if a false discovery costs ``loss_ratio`` misses. ``q`` is the mean lfdr."""
    error, _, warnings = _with_enough_nulls(family, _TOLERATED_RATIO_FOR_RISK)
    return Decision(running_mean(error), error < 1 / (1 + settings.loss_ratio), warnings=warnings)


def _with_enough_nulls(family: Family, tolerated: float) -> tuple[Floats, Floats, tuple[str, ...]]:
    """lfdr, lfsr, and a warning if they had to be raised."""
    null, null_or_wrong = family.posterior
    fitted = (null.sum() + family.omitted) / family.total
    seen, doubts = null_share(family.ascending, family.total)
    if doubts or seen <= tolerated * fitted:
        return null, null_or_wrong, ()
    raised = np.minimum(null * (seen / fitted), 1.0)
    warning = (
        f"The mixture takes {fitted:.0%} of the features as null, but the large p-values show up to"
        f" {seen:.0%}. To hold their error rates, the rules on lfdr and lfsr used lfdr times"
        f" {seen / fitted:.3g}; the columns lfdr and lfsr are as fitted."
    )
    return raised, np.minimum(null_or_wrong + raised - null, 1.0), (warning,)
