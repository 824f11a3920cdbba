"""Whether the tests of a genome-wide scan are too large as a whole."""

import numpy as np

from genesieve.arrays import Floats
from genesieve.association.tails import log_p_to_z
from genesieve.tables import Facts

_MEDIAN_CHI_SQUARE = 0.4549364231195724
_INFLATED = 1.1
_LAMBDA_SPREAD = 2.33  # the standard error of lambda, times the root of the number of independent tests


def inflation_facts(neg_log10_p: Floats, *, mixed: bool = False) -> Facts:
    """`lambda`, the genomic inflation factor (Devlin and Roeder 1999), and a sentence if it is high."""
    tested = neg_log10_p[~np.isnan(neg_log10_p)]
    inflation = float(log_p_to_z(np.median(tested) * -np.log(10)) ** 2 / _MEDIAN_CHI_SQUARE)
    if inflation <= _INFLATED + 2 * _LAMBDA_SPREAD / np.sqrt(len(tested)):
        return {"lambda": inflation}
    cause = (
        "Under a mixed model that leaves out the tested chromosome, many small true effects do that."
        if mixed
        else "Many small true effects can do that, but so can ancestry, relatedness or batches."
    )
    sentence = f"The statistics are inflated (lambda {inflation:.2f}). {cause}"
    return {"lambda": inflation, "notes" if mixed else "warnings": [sentence]}
