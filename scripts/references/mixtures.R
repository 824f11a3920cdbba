# Regenerates tests/data/inference/mixtures.tsv.gz with ashr 2.2-63, locfdr 1.1-8 and EbayesThresh 1.4-13.
# Run from the repository root, after adjust.R:  Rscript scripts/references/mixtures.R
tests <- read.delim("tests/data/inference/adjust.tsv.gz")
on_z <- ashr::ash(tests$z, 1, mixcompdist = "normal")
on_effects <- ashr::ash(tests$effect, tests$se, mixcompdist = "normal")
threshold <- function(rule) EbayesThresh::ebayesthresh(tests$z, "laplace", a = 0.5, sdev = 1, threshrule = rule)

table <- data.frame(
  ash_lfsr = ashr::get_lfsr(on_z),
  ash_mean = ashr::get_pm(on_z),
  ash_se_lfsr = ashr::get_lfsr(on_effects),
  ash_se_mean = ashr::get_pm(on_effects),
  locfdr_theoretical = locfdr::locfdr(tests$z, nulltype = 0, plot = 0)$fdr,
  locfdr_empirical = locfdr::locfdr(tests$z, nulltype = 1, plot = 0)$fdr,
  laplace_median = threshold("median"),
  laplace_mean = threshold("mean")
)
write.table(signif(table, 6), gzfile("tests/data/inference/mixtures.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)

penalised <- function(fit) ashr::get_loglik(fit) + 9 * log(ashr::get_pi0(fit))
likelihoods <- data.frame(z = penalised(on_z), effects = penalised(on_effects))
write.table(likelihoods, "tests/data/inference/ashr_likelihood.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
