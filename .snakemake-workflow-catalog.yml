usage:
  mandatory-flags:
    desc: Install the genesieve package first (see the README), and name a config.
    flags: --configfile config/leukaemia.yaml
  software-stack-deployment:
    conda: false
    singularity: false
    singularity+conda: false
  report: false
