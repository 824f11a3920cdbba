"""Tests of one feature at a time: arrays in, arrays out."""

from genesieve.association.block_correlation import consensus_correlation
from genesieve.association.least_squares import LinearFit, fit_linear
from genesieve.association.library_sizes import expressed_genes, tmm_factors
from genesieve.association.logistic import LogisticFit, fit_logistic
from genesieve.association.moderated import ModeratedTests, moderate
from genesieve.association.precision_weights import log_cpm, voom_weights
from genesieve.association.quantile_normalization import normalize_quantiles
from genesieve.association.tails import f_log_p, log_p_to_z, t_log_p, z_log_p

__all__ = [
    "LinearFit",
    "LogisticFit",
    "ModeratedTests",
    "consensus_correlation",
    "expressed_genes",
    "f_log_p",
    "fit_linear",
    "fit_logistic",
    "log_cpm",
    "log_p_to_z",
    "moderate",
    "normalize_quantiles",
    "t_log_p",
    "tmm_factors",
    "voom_weights",
    "z_log_p",
]
