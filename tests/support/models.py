"""Tiny versions whose scores a test can work out by eye. Child processes can load them too."""

import os
import sys
from email.message import EmailMessage
from pathlib import Path

from gateway.message import CHANNELS
from gateway.scoring.calibration import SPAM_THRESHOLD, Calibration
from gateway.scoring.families import model_class
from gateway.scoring.version import Manifest, Version
from gateway.store.models import Registry

PLUGINS = str(Path(__file__).parent / "plugins")
sys.path.append(PLUGINS)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), PLUGINS)))

POINTS = {"viagra": 8.0, "lottery": 12.0, "jackpot": 20.0, "中奖": 8.0}


def keyword_version(points=POINTS, faults=None, parent=None):
    """A message scores the sum of the points of the keywords that it holds, so others score 0."""
    calibration = {channel: Calibration(SPAM_THRESHOLD, 1.0) for channel in CHANNELS}
    model = model_class("keyword")(dict(points), faults or {})
    return Version.seal(Manifest("keyword", calibration, parent=parent), model)


def activate(database, version=None):
    version = version or keyword_version()
    registry = Registry(database)
    registry.add(version)
    registry.activate(version.name)
    return version


def mail(body, subject="Hello", sender="ann@example.org", subtype="plain", **headers):
    message = EmailMessage()
    message["From"] = sender
    message["To"] = "bob@example.com"
    message["Subject"] = subject
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(body, subtype=subtype, cte="8bit")
    return message.as_bytes()
