# limma's side of benchmarks/expression.py: Rscript limma.R MODE MATRIX SAMPLES FORMULA
# "whole" goes from text to a table of results. The other modes print the seconds of the statistics alone.
arguments <- commandArgs(trailingOnly = TRUE)
mode <- arguments[1]
suppressMessages(library(limma))
read <- function(path, ...) {
  if (endsWith(path, ".gz")) data.table::fread(cmd = paste("gzip -dc", shQuote(path)), ...)
  else data.table::fread(path, ...)
}
data.table::setDTthreads(2)
y <- as.matrix(read(arguments[2], header = TRUE), rownames = 1)
samples <- read(arguments[3], colClasses = list(character = "sample"), data.table = FALSE)
if ("mol_biol" %in% names(samples)) samples$mol_biol <- factor(samples$mol_biol, c("NEG", "BCR/ABL"))
design <- model.matrix(as.formula(arguments[4]), samples)
if (nrow(design) < ncol(y)) y <- y[, as.integer(rownames(design))]
if (startsWith(mode, "voom")) suppressMessages(library(edgeR))

blocked <- function(y) {
  correlation <- duplicateCorrelation(y, design, block = samples$subject)$consensus
  lmFit(y, design, block = samples$subject, correlation = correlation)
}
seconds <- system.time(fit <- switch(mode,
  whole = , fit = eBayes(lmFit(y, design)),
  robust = eBayes(lmFit(y, design), trend = TRUE, robust = TRUE),
  quantile = eBayes(lmFit(normalizeQuantiles(y), design)),
  block = eBayes(blocked(y)),
  voom = eBayes(lmFit(voom(calcNormFactors(DGEList(y[filterByExpr(y, design), ])), design), design))
), gcFirst = mode != "whole")
if (mode == "whole") top <- topTable(fit, coef = ncol(design), number = Inf)
cat(seconds[["elapsed"]])
