"""Every job, by name."""

from benchmarks.skill import code, data, memory

JOBS = {job.name: job for module in (data, code, memory) for job in module.JOBS}
