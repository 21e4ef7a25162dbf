"""Every job, by name."""

from benchmarks.skill import code, data, explain, memory

JOBS = {job.name: job for module in (data, code, memory, explain) for job in module.JOBS}
