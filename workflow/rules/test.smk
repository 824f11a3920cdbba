if genesieve.has("prepare"):

    rule prepare:
        """Sample QC, structure and the null model of one trait."""
        input:
            genesieve.inputs("prepare"),
        output:
            genesieve.outputs("prepare"),
        log:
            genesieve.log("prepare"),
        params:
            stamp=genesieve.stamp("prepare"),
        threads: genesieve.threads()
        resources:
            **genesieve.resources("prepare"),
        run:
            genesieve.run("prepare", wildcards, threads, log)


if genesieve.has("scan"):

    rule scan:
        """One pass over a chunk of variants, for every trait that needs it."""
        input:
            genesieve.inputs("scan"),
        output:
            genesieve.outputs("scan"),
        log:
            genesieve.log("scan"),
        params:
            stamp=genesieve.stamp("scan"),
        threads: genesieve.threads()
        resources:
            **genesieve.resources("scan"),
        run:
            genesieve.run("scan", wildcards, threads, log)


rule test:
    """Test each feature, or gather the scanned chunks."""
    input:
        genesieve.inputs("test"),
    output:
        genesieve.outputs("test"),
    log:
        genesieve.log("test"),
    params:
        stamp=genesieve.stamp("test"),
    group:
        "inference"
    threads: genesieve.threads()
    resources:
        **genesieve.resources("test"),
    run:
        genesieve.run("test", wildcards, threads, log)
