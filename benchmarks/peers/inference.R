# Rscript inference.R METHOD INPUT [OUTPUT]: prints the seconds that the method alone takes.
# INPUT has the columns feature, effect and se. With OUTPUT the results are written too, as a user would.
arguments <- commandArgs(trailingOnly = TRUE)
fast <- requireNamespace("data.table", quietly = TRUE)
tests <- if (fast) data.table::fread(arguments[2]) else read.delim(arguments[2], colClasses = c("character", "numeric", "numeric"))
z <- tests$effect / tests$se
p <- 2 * pnorm(-abs(z))
package <- c(storey = "qvalue", bky = "mutoss", ash = "ashr", ash_se = "ashr", efron = "locfdr", laplace = "EbayesThresh")[arguments[1]]
if (!is.na(package)) invisible(suppressMessages(loadNamespace(package)))
shrink <- function(effect, se) ashr::ash(effect, se, mixcompdist = "normal")$result[c("lfdr", "lfsr", "PosteriorMean")]

start <- Sys.time()
result <- switch(arguments[1],
  bh = p.adjust(p, "BH"),
  by = p.adjust(p, "BY"),
  holm = p.adjust(p, "holm"),
  storey = qvalue::qvalue(p, lfdr.out = FALSE)$qvalues,
  bky = mutoss::two.stage(p, 0.05)$rejected,
  ash = shrink(z, 1),
  ash_se = shrink(tests$effect, tests$se),
  efron = locfdr::locfdr(z, nulltype = 0, plot = 0)$fdr,
  laplace = EbayesThresh::ebayesthresh(z, "laplace", a = 0.5, sdev = 1)
)
cat("\n", as.numeric(Sys.time() - start, units = "secs"), "\n")
if (length(arguments) > 2) {
  results <- data.frame(feature = tests$feature, p, q = p.adjust(p, "BH"), result)
  if (fast) data.table::fwrite(results, arguments[3]) else write.csv(results, arguments[3], row.names = FALSE)
}
