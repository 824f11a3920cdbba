rule transform:
    """Turn p into z."""
    input:
        genesieve.inputs("transform"),
    output:
        genesieve.outputs("transform"),
    log:
        genesieve.log("transform"),
    params:
        stamp=genesieve.stamp("transform"),
    group:
        "inference"
    resources:
        **genesieve.resources("transform"),
    run:
        genesieve.run("transform", wildcards, threads, log)
