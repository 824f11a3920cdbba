# Model selection by a peer, for each trait in turn, with the genotypes in memory.
# Usage: Rscript selection.R METHOD CALLS TRAITS
#   CALLS holds one byte for each genotype, variant by variant; TRAITS has a row for each sample.
# Prints a line for each trait: the seconds taken, then the selected columns, counted from 0.
arguments <- commandArgs(trailingOnly = TRUE)
traits <- as.matrix(read.table(arguments[3]))
calls <- readBin(arguments[2], "integer", file.size(arguments[2]), size = 1)
genotypes <- matrix(as.numeric(calls), nrow(traits))
rm(calls)
colnames(genotypes) <- seq_len(ncol(genotypes))
screen <- function(trait) order(-abs(cor(genotypes, trait)))[seq_len(min(2000, ncol(genotypes)))]

methods <- list(
  bigstep = function(trait) {
    model <- prepare_data(trait, genotypes, verbose = FALSE) |> reduce_matrix() |> fast_forward() |>
      multi_backward(crit = mbic2) |> stepwise(crit = mbic2)
    as.integer(model$model)
  },
  susieR = function(trait) {
    kept <- screen(trait)
    fit <- susie(genotypes[, kept], trait, L = 50)
    vapply(fit$sets$cs, function(set) kept[set[which.max(fit$pip[set])]], 1L)
  },
  BMS = function(trait) {
    fit <- bms(data.frame(trait, genotypes), g = "UIP", mcmc = "enumerate", nmodel = 0, user.int = FALSE)
    which(coef(fit, order.by.pip = FALSE)[, "PIP"] >= 0.5)
  },
  glmnet = function(trait) {
    which(coef(cv.glmnet(genotypes, trait, nfolds = 10), s = "lambda.1se")[-1] != 0)
  }
)
suppressMessages(library(arguments[1], character.only = TRUE))
set.seed(1)
for (column in seq_len(ncol(traits))) {
  seconds <- system.time(chosen <- suppressWarnings(methods[[arguments[1]]](traits[, column])))
  cat(seconds[["user.self"]] + seconds[["sys.self"]], chosen - 1, "\n")
}
