if genesieve.has("convert"):

    rule convert:
        """Pack genotypes that are not a .bed, once."""
        input:
            genesieve.inputs("convert"),
        output:
            genesieve.outputs("convert"),
        log:
            genesieve.log("convert"),
        params:
            stamp=genesieve.stamp("convert"),
        threads: genesieve.threads()
        resources:
            **genesieve.resources("convert"),
        run:
            genesieve.run("convert", wildcards, threads, log)


rule ingest:
    """Read and cross-check the data and the sample sheets."""
    input:
        genesieve.inputs("ingest"),
    output:
        genesieve.outputs("ingest"),
    log:
        genesieve.log("ingest"),
    params:
        stamp=genesieve.stamp("ingest"),
    threads: genesieve.threads()
    resources:
        **genesieve.resources("ingest"),
    run:
        genesieve.run("ingest", wildcards, threads, log)
