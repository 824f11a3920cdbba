# Regenerates tests/data/expression/ with limma 3.54 and edgeR 3.40. Run from the repository root:
#   Rscript scripts/references/limma.R [FOLDER [FEATURES]]
# The values are the first probes of the leukaemia example, plus a subject effect; the counts are simulated.
suppressMessages(library(edgeR))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- if (length(arguments) > 0) arguments[1] else "tests/data/expression"
m <- if (length(arguments) > 1) as.integer(arguments[2]) else 200
set.seed(1)

save <- function(table, name) {
  connection <- gzfile(file.path(folder, paste0(name, ".tsv.gz")), "w")
  write.table(table, connection, sep = "\t", quote = FALSE, row.names = FALSE)
  close(connection)
}

n <- 24
samples <- data.frame(
  sample = sprintf("s%02d", 1:n),
  subject = rep(sprintf("p%02d", 1:12), each = 2),
  treatment = factor(rep(c("vehicle", "drug"), 12), c("vehicle", "drug")),
  genotype = factor(rep(c("WT", "KO"), c(14, 10)), c("WT", "KO")),
  stage = factor(sample(rep(c("early", "mid", "late"), c(7, 8, 9))), c("early", "mid", "late")),
  litter = rep(letters[1:8], c(1, 2, 3, 4, 4, 5, 2, 3)),
  age = round(runif(n, 20, 70), 1)
)
by_subject <- function(sd) matrix(rnorm(m * 12, sd = sd), m)[, rep(1:12, each = 2)]
leukaemia <- read.delim("examples/leukaemia/expression.tsv.gz", row.names = 1, nrows = m)
values <- round(unname(as.matrix(leukaemia[, 1:n])) + by_subject(0.2), 3)
gaps <- values
gaps[sample(length(gaps), length(gaps) / 12)] <- NA
gaps[1, ] <- NA
gaps[2, samples$treatment == "drug"] <- NA
gaps[3, -(1:2)] <- NA
even <- round(matrix(rnorm(m * n, 8), m), 3)
even[1, ] <- 3 * even[1, ]
means <- exp(rnorm(m, 4, 2) + by_subject(0.3) + outer(rnorm(m, sd = 0.3), samples$treatment == "drug"))
counts <- matrix(rnbinom(m * n, mu = means * rep(runif(n, 0.4, 2), each = m), size = 10), m)
for (name in c("samples", "values", "gaps", "even", "counts")) save(get(name), name)

results <- list()
record <- function(name, fit, coef = ncol(fit), rows = TRUE, ...) {
  fit$Amean[is.na(fit$Amean)] <- 0 # limma's trend stops at a row with no values
  top <- topTable(eBayes(fit, ...), coef = coef, number = Inf, sort.by = "none")
  table <- data.frame(case = name, effect = NA, statistic = NA, p = rep(NA, m))
  table[rows, -1] <- if (length(coef) > 1) list(NA, top$F, top$P.Value) else top[c("logFC", "t", "P.Value")]
  results[[name]] <<- table
}
design <- function(formula) model.matrix(formula, samples)
blocked <- function(y, x, block) {
  lmFit(y, x, block = block, correlation = duplicateCorrelation(y, x, block = block)$consensus)
}

treated <- design(~ age + treatment)
for (data in c("values", "gaps", "even")) {
  fit <- lmFit(get(data), if (data == "gaps") design(~treatment) else treated)
  record(data, fit)
  record(paste0(data, "_trend"), fit, trend = TRUE)
  record(paste0(data, "_robust"), fit, robust = TRUE)
  record(paste0(data, "_trend_robust"), fit, trend = TRUE, robust = TRUE)
}
record("numeric", lmFit(values, design(~ genotype + age)))
record("three_levels", lmFit(values, design(~ age + stage)), coef = 3:4)
record("paired", lmFit(values, design(~ subject + treatment)))
record("quantile", lmFit(normalizeQuantiles(values), treated))
record("gaps_quantile", lmFit(normalizeQuantiles(gaps), design(~treatment)))
wild <- samples$genotype == "WT"
record("where", lmFit(values[, wild], treated[wild, ]))
record("interaction", lmFit(values, design(~ genotype * treatment)))
record("free_contrast", contrasts.fit(lmFit(values, design(~ 0 + stage + age)), c(-1, 0.5, 0.5, 0)))
record("block_within", blocked(values, treated, samples$subject))
record("block_between", blocked(values, design(~ treatment + genotype), samples$subject))
record("block_uneven", blocked(values, design(~ age + stage), samples$litter), coef = 3:4)
record("gaps_block", blocked(gaps, design(~treatment), samples$subject))

voomed <- function(name, x, block = NULL, normalize = "none", ...) {
  keep <- filterByExpr(counts, x)
  library <- calcNormFactors(DGEList(counts[keep, ]))
  v <- voom(library, x, normalize.method = normalize)
  if (!is.null(block)) {
    v <- voom(library, x, block = block, correlation = duplicateCorrelation(v, x, block = block)$consensus)
  }
  record(name, if (is.null(block)) lmFit(v, x) else blocked(v, x, block), rows = keep, ...)
}
voomed("counts", design(~treatment))
voomed("counts_robust", treated, robust = TRUE)
voomed("counts_quantile", treated, normalize = "quantile")
voomed("counts_block", design(~ genotype + treatment), block = samples$subject)

# With weights or gaps, limma's F borrows the correlation of the coefficients from the unweighted design.
# The exact F is the drop in the residual sum of squares, over the moderated variance.
exact_f <- function(name, y, rows = TRUE) {
  full <- eBayes(lmFit(y, design(~stage)))
  null <- lmFit(y, design(~1))
  squares <- function(fit) ifelse(fit$df.residual > 0, fit$sigma^2 * fit$df.residual, 0)
  f <- (squares(null) - squares(full)) / 2 / full$s2.post
  f[null$df.residual - full$df.residual < 2] <- NA
  table <- data.frame(case = name, effect = NA, statistic = NA, p = rep(NA, m))
  table[rows, 3:4] <- list(f, pf(f, 2, full$df.total, lower.tail = FALSE))
  results[[name]] <<- table
}
exact_f("gaps_three_levels", gaps)
keep <- filterByExpr(counts, design(~stage))
exact_f("counts_three_levels", voom(calcNormFactors(DGEList(counts[keep, ])), design(~stage)), keep)

results <- do.call(rbind, results)
results[-1] <- signif(results[-1], 12)
save(results, "limma")
