# After `kill -9`, plain Snakemake refuses to start. Our own locks free themselves.
nolock: true
rerun-incomplete: true
