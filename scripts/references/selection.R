# Regenerates tests/data/selection/ with BMS 0.3.5, glmnet 4.1 and, if R can load it, bigstep 1.1.2.
# Run from the repository root:  Rscript scripts/references/selection.R
suppressMessages({ library(BMS); library(glmnet) })
save <- function(table, name) {
  write.table(table, file.path("tests/data/selection", name), sep = "\t", quote = FALSE, row.names = FALSE)
}

set.seed(1)
n <- 80
p <- 10
x <- matrix(rnorm(n * p), n) %*% chol(toeplitz(0.6^(0:(p - 1)))) %*% diag(seq(0.5, 3, length.out = p))
x <- round(x, 4)
colnames(x) <- paste0("x", 1:p)
age <- round(rnorm(n) + x[, 2] / 2, 4)
y <- round(x[, 1] - 0.3 * x[, 4] + 0.1 * x[, 8] + 0.3 * age + rnorm(n), 4)
case <- as.integer(y + rnorm(n) > 0)
save(data.frame(y, case, age, x), "study.tsv")

fit <- bms(data.frame(y, x), g = "UIP", mprior = "random", mprior.size = p / 2, mcmc = "enumerate", user.int = FALSE)
averages <- coef(fit, order.by.pip = FALSE)
save(data.frame(pip = averages[, "PIP"], effect = averages[, "Post Mean"]), "bms.tsv")

# glmnet rescales the penalty factors to sum to the number of columns.
penalties <- 0.5 * 0.6^(0:9)
path <- function(response, family) {
  fit <- glmnet(cbind(x, age), response, family = family, lambda = penalties * p / (p + 1),
                penalty.factor = c(rep(1, p), 0), thresh = 1e-20)
  data.frame(family, penalty = penalties, t(as.matrix(fit$beta[1:p, ])))
}
save(rbind(path(y, "gaussian"), path(case, "binomial")), "glmnet.tsv")

bigstep_case <- function(stem, trait, covariates = character()) {
  samples <- read.table(paste0(stem, ".fam"))[[2]]
  variants <- read.table(paste0(stem, ".bim"))
  sheet <- read.delim(file.path(dirname(stem), "phenotypes.tsv"))
  sheet <- sheet[match(samples, sheet$IID), c(trait, covariates), drop = FALSE]
  rows <- which(complete.cases(sheet))
  bytes <- as.integer(readBin(paste0(stem, ".bed"), "raw", file.size(paste0(stem, ".bed")))[-(1:3)])
  codes <- rbind(bytes %% 4, bytes %/% 4 %% 4, bytes %/% 16 %% 4, bytes %/% 64)
  calls <- matrix(c(2, NA, 1, 0)[codes + 1], ncol = nrow(variants), dimnames = list(NULL, variants[[2]]))[rows, ]
  calls <- calls[, abs(colMeans(calls) - 1) <= 0.98 + 1e-12 & variants[[4]] > 0]
  forced <- if (length(covariates)) model.matrix(~., sheet[rows, covariates])[, -1]
  start <- prepare_data(sheet[rows, trait], calls, Xadd = forced, verbose = FALSE) |> reduce_matrix() |> fast_forward()
  do.call(rbind, lapply(c("mbic", "mbic2"), function(criterion) {
    model <- start |> multi_backward(crit = get(criterion)) |> stepwise(crit = get(criterion))
    data.frame(
      genotypes = sub("examples/", "", stem), trait, adjusted = length(covariates) > 0, criterion, value = model$crit,
      model = paste(intersect(model$model, colnames(calls)), collapse = ",")
    )
  }))
}
if (require(bigstep, quietly = TRUE)) {
  save(rbind(
    bigstep_case("examples/mouse/mouse", "CD8"),
    bigstep_case("examples/mouse/mouse", "MCH"),
    bigstep_case("examples/europe/eur", "PHENO1"),
    bigstep_case("examples/europe/eur", "PHENO2"),
    bigstep_case("examples/europe/eur", "PHENO1", c("QCOV1", "QCOV2", "CAT_COV"))
  ), "bigstep.tsv")
}
