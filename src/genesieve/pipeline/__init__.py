"""What the Snakemake workflow needs: the jobs of a config, their sizes, and an output folder to run them in."""
