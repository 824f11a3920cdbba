rule select:
    """Screen the features and select one joint model."""
    input:
        genesieve.inputs("select"),
    output:
        genesieve.outputs("select"),
    log:
        genesieve.log("select"),
    params:
        stamp=genesieve.stamp("select"),
    threads: genesieve.threads()
    resources:
        **genesieve.resources("select"),
    run:
        genesieve.run("select", wildcards, threads, log)
