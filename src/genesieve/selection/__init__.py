"""Screening and selection of one joint model: arrays in, arrays out.

Describe the data as a `Problem`, and pass that to a method, which returns a `Selection`.
"""

from genesieve.selection.bayes import bayes
from genesieve.selection.bayesian_lasso import bayesian_lasso
from genesieve.selection.dantzig import dantzig
from genesieve.selection.lasso import lasso, lasso_path
from genesieve.selection.methods import METHODS
from genesieve.selection.nested import nested, nested_choice
from genesieve.selection.problem import Locus, Problem, Selection
from genesieve.selection.stepwise import criterion_value, stepwise

__all__ = [
    "METHODS",
    "Locus",
    "Problem",
    "Selection",
    "bayes",
    "bayesian_lasso",
    "criterion_value",
    "dantzig",
    "lasso",
    "lasso_path",
    "nested",
    "nested_choice",
    "stepwise",
]
