"""A job's process: its id is the argument, and the settings are one line of standard input."""

import os
import pkgutil
import sys

from gateway.errors import HauberkError
from gateway.store.jobs import Jobs
from hauberk.jobs.launch import KINDS
from hauberk.jobs.running import RunningJob
from hauberk.settings import Settings
from hauberk.site import Site


def main(job_id: int) -> None:
    os.nice(10)
    site = Site(Settings.model_validate_json(sys.stdin.readline()))
    jobs = Jobs(site.database)
    job = jobs.get(job_id)
    running = RunningJob(jobs, job_id)
    try:
        result = pkgutil.resolve_name(KINDS[job.kind])(site, running, **job.options)
        jobs.finish(job_id, "done", result)
    except HauberkError as error:
        jobs.finish(job_id, "failed", error=str(error))
    except Exception as error:
        jobs.finish(job_id, "failed", error=f"internal fault: {error!r}")
        raise


if __name__ == "__main__":
    main(int(sys.argv[1]))
