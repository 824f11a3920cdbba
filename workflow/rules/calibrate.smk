rule simulate:
    """Plant known effects in the data, and score each rule on a batch of replicates."""
    input:
        genesieve.inputs("simulate"),
    output:
        genesieve.outputs("simulate"),
    log:
        genesieve.log("simulate"),
    params:
        stamp=genesieve.stamp("simulate"),
    threads: genesieve.threads()
    resources:
        **genesieve.resources("simulate"),
    run:
        genesieve.run("simulate", wildcards, threads, log)


rule calibrate:
    """Each rule's realised error and power."""
    localrule: True
    input:
        genesieve.inputs("calibrate"),
    output:
        genesieve.outputs("calibrate"),
    log:
        genesieve.log("calibrate"),
    params:
        stamp=genesieve.stamp("calibrate"),
    run:
        genesieve.run("calibrate", wildcards, threads, log)


rule calibration:
    localrule: True
    input:
        genesieve.targets("calibrate"),
