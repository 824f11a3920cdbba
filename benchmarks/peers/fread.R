# Rscript fread.R FILE THREADS SKIP: reads a table with data.table and prints the seconds that took.
arguments <- commandArgs(trailingOnly = TRUE)
library(data.table)
skip <- as.integer(arguments[3])
cat(system.time(fread(arguments[1], nThread = as.integer(arguments[2]), skip = skip))[["elapsed"]])
