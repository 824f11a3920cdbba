# A GWAS of two blood traits in 1,940 mice from 85 families. The defaults allow for their relatedness.
# Paths are relative to this file.
genotypes: ../examples/mouse/mouse.bed
samples: ../examples/mouse/phenotypes.tsv
outdir: ../results/mouse

covariates: [sex]
analyses:
  cd8: {variable: CD8}
  mch: {variable: MCH}
