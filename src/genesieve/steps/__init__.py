"""One short function per Snakemake rule: read tables, call the analysis, write tables."""
