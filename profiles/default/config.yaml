# After `kill -9`, plain Snakemake refuses to start. Our own locks die with their processes.
nolock: true
rerun-incomplete: true
