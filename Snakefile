# snakemake --cores N --config study=STUDY [out=DIR] [shards=N] [scheduler_file=FILE] [dashboard=true]
from surrogate_core.workflow import RULES

NO_OTHER_RULES = True  # so a dry run can list every job


include: RULES


rule all:
    input:
        rules.study.output,
