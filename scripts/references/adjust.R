# Regenerates tests/data/inference/adjust.tsv.gz with limma 3.54, qvalue 2.30 and mutoss 0.1-12.
# Run from the repository root, before mixtures.R:  Rscript scripts/references/adjust.R
# The tests are BCR/ABL against NEG, on the first 2,000 probes of the leukaemia example.
values <- read.delim("examples/leukaemia/expression.tsv.gz", row.names = 1, nrows = 2000, check.names = FALSE)
samples <- read.delim("examples/leukaemia/samples.tsv", colClasses = "character")
samples <- samples[samples$mol_biol %in% c("NEG", "BCR/ABL"), ]
fit <- limma::eBayes(limma::lmFit(values[, samples$sample], cbind(1, samples$mol_biol == "BCR/ABL")))

p <- signif(fit$p.value[, 2], 6)
effect <- signif(fit$coefficients[, 2], 6)
table <- data.frame(
  p,
  z = signif(sign(effect) * qnorm(p / 2, lower.tail = FALSE), 6),
  effect,
  se = signif(effect / fit$t[, 2], 6),
  bonferroni = p.adjust(p, "bonferroni"),
  holm = p.adjust(p, "holm"),
  bh = p.adjust(p, "BH"),
  by = p.adjust(p, "BY"),
  storey = signif(qvalue::qvalue(p)$qvalues, 7),
  bky_05 = mutoss::two.stage(p, 0.05)$rejected,
  bky_20 = mutoss::two.stage(p, 0.2)$rejected
)
write.table(table, gzfile("tests/data/inference/adjust.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
