# Real human genotypes (379 people, chromosomes 17 to 22) with an artificial trait.
# Paths are relative to this file.
genotypes: ../examples/europe/eur.bed
samples: ../examples/europe/phenotypes.tsv
outdir: ../results/europe

covariates: [QCOV1, QCOV2, CAT_COV]
analyses:
  pheno1: {variable: PHENO1}
