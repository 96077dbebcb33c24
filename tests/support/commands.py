"""Runs the real command in its own process."""

import json
import subprocess
import sys

COMMAND = (sys.executable, "-m", "hauberk")


def hauberk(*arguments, state=None, stdin=b"", succeeds=True, **options):
    """The finished process, with its output as text. It must not have ended in a traceback."""
    place = ("--state", state) if state else ()
    done = subprocess.run(
        [*COMMAND, *map(str, (*arguments, *place))], input=stdin, capture_output=True, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == succeeds, done.stderr
    return done


def hauberk_json(*arguments, **options):
    """Each line of the output, parsed."""
    lines = hauberk(*arguments, "--json", **options).stdout.splitlines()
    return [json.loads(line) for line in lines]
