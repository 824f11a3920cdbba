rule fit:
    """Fit the mixture."""
    input:
        genesieve.inputs("fit"),
    output:
        genesieve.outputs("fit"),
    log:
        genesieve.log("fit"),
    params:
        stamp=genesieve.stamp("fit"),
    group:
        "inference"
    threads: genesieve.threads()
    resources:
        **genesieve.resources("fit"),
    run:
        genesieve.run("fit", wildcards, threads, log)
