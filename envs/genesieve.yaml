# For clusters. In a checkout:
#   conda env create -f envs/genesieve.yaml && conda activate genesieve && pip install --no-deps .
name: genesieve
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - pip:
      - -r requirements.txt
      - snakemake-executor-plugin-slurm>=2.8
