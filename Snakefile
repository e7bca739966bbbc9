# snakemake --cores N --config study=STUDY [out=DIR] [shards=N]
from surrogate_core.workflow import RULES


include: RULES


rule all:
    input:
        rules.study.input,
