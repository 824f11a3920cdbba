rule collect:
    """Join the tables of one analysis, and export them."""
    input:
        genesieve.inputs("collect"),
    output:
        genesieve.outputs("collect"),
    log:
        genesieve.log("collect"),
    params:
        stamp=genesieve.stamp("collect"),
    threads: genesieve.threads()
    resources:
        **genesieve.resources("collect"),
    run:
        genesieve.run("collect", wildcards, threads, log)


if genesieve.has("report"):

    rule report:
        """Draw the report."""
        input:
            genesieve.inputs("report"),
        output:
            genesieve.outputs("report"),
        log:
            genesieve.log("report"),
        params:
            stamp=genesieve.stamp("report"),
        threads: genesieve.threads()
        resources:
            **genesieve.resources("report"),
        run:
            genesieve.run("report", wildcards, threads, log)


rule checksum:
    """Checksum the input files."""
    input:
        genesieve.inputs("checksum"),
    output:
        genesieve.outputs("checksum"),
    log:
        genesieve.log("checksum"),
    params:
        stamp=genesieve.stamp("checksum"),
    resources:
        **genesieve.resources("checksum"),
    run:
        genesieve.run("checksum", wildcards, threads, log)


rule provenance:
    """Record the inputs, versions, settings and timings."""
    localrule: True
    input:
        genesieve.inputs("provenance"),
    output:
        genesieve.outputs("provenance"),
    log:
        genesieve.log("provenance"),
    params:
        stamp=genesieve.stamp("provenance"),
    run:
        genesieve.run("provenance", wildcards, threads, log)
