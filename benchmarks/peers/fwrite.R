# Usage: fwrite.R IN.tsv.gz OUT.tsv.gz THREADS. Prints the seconds that writing took.
library(data.table)
arguments <- commandArgs(trailingOnly = TRUE)
setDTthreads(as.integer(arguments[3]))
table <- fread(cmd = paste("gzip -dc", shQuote(arguments[1])), showProgress = FALSE)
cat(system.time(fwrite(table, arguments[2], sep = "\t", na = "NA", quote = FALSE))[["elapsed"]])
