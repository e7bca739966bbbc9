# The rules only call the `surrogate` command. Their outputs are empty receipts named by the plan,
# never results, because Snakemake deletes the outputs of a job that fails or runs again.
from surrogate_core.workflow.settings import Settings

settings = Settings(config)


wildcard_constraints:
    plan="[0-9a-f]+",
    shard="[0-9]+",


# The step to ask for: its input is the last receipt of the study as it now stands.
rule study:
    input:
        lambda wildcards: settings.receipt("report", settings.plan),


rule designs:
    output:
        touch(settings.receipt("designs")),
    params:
        command=lambda wildcards: settings.command("designs"),
    threads: workflow.cores
    shell:
        "{params.command} --plan {wildcards.plan} --workers {threads}"


rule shard:
    input:
        settings.receipt("designs"),
    output:
        touch(settings.receipt(f"shard-{{shard}}-of-{settings.shards}")),
    params:
        command=lambda wildcards: settings.command("shard"),
        shards=settings.shards,
    threads: max(workflow.cores // settings.shards, 1)
    shell:
        "{params.command} --plan {wildcards.plan} --workers {threads}"
        " --shard {wildcards.shard} --shards {params.shards}"


rule collect:
    input:
        expand(rules.shard.output, shard=range(settings.shards), allow_missing=True),
    output:
        touch(settings.receipt("collect")),
    params:
        command=lambda wildcards: settings.command("collect"),
    shell:
        "{params.command} --plan {wildcards.plan}"


rule report:
    input:
        settings.receipt("collect"),
    output:
        touch(settings.receipt("report")),
    params:
        command=lambda wildcards: settings.command("report"),
    shell:
        "{params.command} --plan {wildcards.plan}"
