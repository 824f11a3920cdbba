"""What the Snakemake workflow needs: the jobs of a config, their sizes, and a folder to run them in."""

STEPS = ("ingest", "test", "transform", "fit", "select", "decide", "report")
