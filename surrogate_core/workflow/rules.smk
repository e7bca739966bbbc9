# The rules only call the `surrogate` command. Their outputs are receipts, never results,
# because Snakemake deletes the outputs of a job that fails or runs again.
from surrogate_core.workflow.config import WorkflowConfig, refuse_other_pythons

settings = WorkflowConfig(config)
CORES = workflow.resource_settings.cores or 1  # `snakemake --report` needs no --cores
PLAN = "{plan,[0-9a-f-]+}"
SHARD = "{shard,[0-9]+}-of-{shards,[0-9]+}"


def command(step):
    # A parameter that takes `output` is not tracked, so a new setting runs no finished job again.
    return lambda wildcards, output: settings.command(step)


def simulator_threads(wildcards):
    # On a cluster, `cores` counts those of all jobs. Each job then gets just what one task needs.
    cores = 1 if workflow.non_local_exec else CORES
    return settings.simulator_threads(wildcards.plan, wildcards.stage, cores)


def simulator_command(wildcards, output):
    return settings.simulator_command(wildcards.plan, wildcards.stage, workflow.remote_exec)


def mpi_resource(name):
    return lambda wildcards, threads: settings.mpi_resources(wildcards.plan, wildcards.stage, threads).get(name)


def last_receipts(wildcards):
    refuse_other_pythons(workflow.rules, workflow.deployment_settings.deployment_method)
    # The plan cannot be named until the user's own rules, if there are any, have made its files.
    if not globals().get("NO_OTHER_RULES"):
        checkpoints.inputs.get()
    return settings.last_receipts()


# The rule to ask for. Its output is renewed whenever the results are.
rule study:
    input:
        last_receipts,
    output:
        settings.receipt("study"),
    params:
        results=str(settings.folder.store),
        report=str(settings.folder.report),
    localrule: True
    shell:
        "cat {input:q} > {output:q}"


checkpoint inputs:
    input:
        settings.inputs,
    output:
        touch(settings.receipt("inputs")),
    localrule: True


rule designs:
    input:
        lambda wildcards: settings.shard_receipts(wildcards.plan, "calls"),
    output:
        touch(settings.receipt(PLAN, "designs")),
    params:
        command=command("compute"),
    threads: settings.threads(CORES)
    shell:
        "exec {params.command} --plan {wildcards.plan} --threads {threads}"


rule shard:
    input:
        settings.receipt("{plan}", "designs"),
    output:
        touch(settings.receipt(PLAN, "shard-" + SHARD)),
    params:
        command=command("compute"),
    threads: settings.threads(CORES, settings.shards)
    shell:
        "exec {params.command} --plan {wildcards.plan} --threads {threads}"
        " --shard {wildcards.shard} --shards {wildcards.shards}"


# In place of `shard` where a study has simulators. Its jobs are sized for their calls.
rule simulate:
    input:
        lambda wildcards: settings.stage_inputs(wildcards.plan, wildcards.stage),
    output:
        touch(settings.receipt(PLAN, "simulate-{stage,calls|trials}-" + SHARD)),
    params:
        command=simulator_command,
    threads: simulator_threads
    resources:
        mpi=mpi_resource("mpi"),
        tasks=mpi_resource("tasks"),
        cpus_per_task=mpi_resource("cpus_per_task"),
        mem_mb=lambda wildcards, threads: settings.simulator_megabytes(wildcards.plan, wildcards.stage, threads),
    shell:
        "exec {params.command} --plan {wildcards.plan} --threads {threads}"
        " --shard {wildcards.shard} --shards {wildcards.shards} --stage {wildcards.stage}"


rule collect:
    input:
        lambda wildcards: settings.shard_receipts(wildcards.plan, "trials"),
    output:
        touch(settings.receipt(PLAN, "collect")),
    params:
        command=command("collect"),
    shell:
        "exec {params.command} --plan {wildcards.plan}"


rule report:
    input:
        settings.receipt("{plan}", "collect"),
    output:
        touch(settings.receipt(PLAN, "report")),
        # A link to the page, for `snakemake --report`.
        link=report(
            settings.receipt(PLAN, "report.html"),
            category="surrogate-core",
            labels={"study": settings.study.stem},
        ),
    params:
        command=command("report"),
    shell:
        "exec {params.command} --plan {wildcards.plan} --link {output.link:q}"
