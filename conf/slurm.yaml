# Counts k-mers on Slurm. Run it on a login node, in a folder that the nodes share.
task: kmers
input: examples/sample.fastq.gz
k: 21
output: build/kmers-from-slurm.parquet
engine: dask
slurm:
  jobs: 10  # at most; only as many are submitted as the tasks can use
  # The rest are long options of sbatch, for each of those jobs.
  cpus-per-task: 4
  mem: 8G
  time: "2:00:00"
  # partition: short
  # account: my-lab
