"""Rules on a mixture's posterior probabilities. What they promise holds if the mixture is right.

A mixture whose effects peak at zero explains dense or well-separated signal by passing nulls off as small
effects: with 40% of the means at 2.5, ash's lfdr would give an FDR of 0.48. So each list is audited against
the number of nulls that their own tail would put on it, which needs no model of the effects.
"""

import numpy as np
from scipy import special

from genesieve.arrays import Bools, Floats
from genesieve.decisions.family import Decision, Family, Settings, at_last_tie
from genesieve.decisions.storey import null_share, storey

# The audit counts weak effects as null, so it is somewhat above the figure of a mixture that is right.
_TOLERATED = 1.3
_TOLERATED_FOR_RISK = 2.0  # here caution has a cost too


def running_mean(error: Floats) -> Floats:
    """For each test, the mean probability of error among the tests that are at least as sure."""
    order = np.argsort(error)
    ascending, means = error[order], np.empty(error.size)
    means[order] = at_last_tie(ascending, np.cumsum(ascending) / np.arange(1, error.size + 1))
    return means


def lfdr(family: Family, settings: Settings) -> Decision:
    """The longest list whose mean lfdr is within the level (Sun and Cai 2007)."""
    return _longest_list(family, family.posterior[0], settings)


def lfsr(family: Family, settings: Settings) -> Decision:
    """The same for lfsr, so that ``q`` is the s-value of Stephens (2017)."""
    return _longest_list(family, family.posterior[1], settings)


def risk(family: Family, settings: Settings) -> Decision:
    """The least expected loss, if a false discovery costs ``loss_ratio`` misses. ``q`` is the mean lfdr."""
    error, cut = family.posterior[0], 1 / (1 + settings.loss_ratio)
    # A mixture that calls most tests has passed the nulls off as small effects, and earns no leniency.
    lenient = 2 * np.count_nonzero(error < cut) < family.total
    excess, finding = _audit(family, error, error < cut, _TOLERATED_FOR_RISK if lenient else _TOLERATED)
    error = np.minimum(error * excess, 1.0)
    warnings = (f"{finding} The rule multiplied lfdr by {excess:.3g}.",) if finding else ()
    return Decision(running_mean(error), error < cut, warnings=warnings)


def _longest_list(family: Family, error: Floats, settings: Settings) -> Decision:
    q = running_mean(error)
    _, finding = _audit(family, error, q <= settings.level, _TOLERATED)
    if not finding:
        return Decision(q, q <= settings.level)
    q = np.maximum(q, storey(family, settings).q)
    warning = f"{finding} To hold the error rate, q was raised to Storey's q-value."
    return Decision(q, q <= settings.level, warnings=(warning,))


def _audit(family: Family, error: Floats, called: Bools, tolerated: float) -> tuple[float, str]:
    """By what factor the mixture understates the list's errors, and a sentence; or 1 and nothing."""
    tails = 0.0
    for side in (family.z > 0, family.z < 0):
        if count := int((called & side).sum()):
            weakest = np.partition(np.abs(family.z[side]), -count)[-count]
            tails += special.ndtr(-weakest) * (1 if family.signed else 2)
    claimed = float(error[called].sum())
    expected = null_share(family.ascending, family.total)[0] * family.total * tails
    if expected <= tolerated * claimed + 0.5:
        return 1.0, ""
    return expected / max(claimed, 1e-3), (
        f"The mixture expects {claimed:,.1f} errors among the {called.sum():,} that it would call, but the"
        f" nulls that the large p-values show would put {expected:,.1f} there."
    )
