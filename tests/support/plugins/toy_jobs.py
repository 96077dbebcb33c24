"""Jobs that do as a test tells them, by way of files in the state folder."""

import os
import time

from gateway.errors import HauberkError


def toy(site, job, *, commit=False, wait=False, fail="", unattended=False):
    job.progress("Working", 0.5)
    if commit:
        job.commit()
    (site.state / "pid.new").write_text(str(os.getpid()))
    (site.state / "pid.new").replace(site.state / "pid")
    while wait and not (site.state / "go").exists():
        time.sleep(0.02)
    if fail:
        raise {"plain": HauberkError("no good"), "bug": KeyError("oops")}[fail]
    return {"nice": os.nice(0), "pid": os.getpid(), "reader": repr(site.reader)}
