"""A job's process. The settings come on standard input, since the file may have changed since."""

import os
import pkgutil
import sys
from pathlib import Path

from gateway.errors import HauberkError
from gateway.store.database import Database
from gateway.store.jobs import Jobs
from hauberk.jobs.running import RunningJob
from hauberk.settings import Settings
from hauberk.site import Site


def main(state: Path, job_id: int, function: str) -> None:
    os.nice(10)
    site = Site(Settings.model_validate_json(sys.stdin.readline()), Database(state))
    jobs = Jobs(site.database)
    job = jobs.get(job_id)
    running = RunningJob(jobs, job_id)
    try:
        result = pkgutil.resolve_name(function)(site, running, **job.options)
        jobs.finish(job_id, "done", result)
    except HauberkError as error:
        jobs.finish(job_id, "failed", error=str(error))
    except Exception as error:
        jobs.finish(job_id, "failed", error=f"internal fault: {error!r}")
        raise


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
