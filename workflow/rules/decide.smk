rule decide:
    """Make discoveries and call their directions."""
    input:
        genesieve.inputs("decide"),
    output:
        genesieve.outputs("decide"),
    log:
        genesieve.log("decide"),
    params:
        stamp=genesieve.stamp("decide"),
    group:
        "inference"
    threads: genesieve.threads()
    resources:
        **genesieve.resources("decide"),
    run:
        genesieve.run("decide", wildcards, threads, log)
