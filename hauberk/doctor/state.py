"""The state folder, the store in it, and the model and labels in that."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from gateway.errors import HauberkError
from gateway.judge.verdicts import ScoringFailed, verdict_for
from gateway.store.alerts import Alerts
from gateway.store.models import Registry
from hauberk.admin.labels import standing_counts
from hauberk.doctor.finding import Finding
from hauberk.site import Site

_SAMPLE = b"From: ann@example.org\nSubject: Lunch\n\nShall we meet at noon?\n"
_LOW_ON_SPACE = 1024**3
_MOST_SPAM_TO_A_HAM = 10
_MOST_SKEW_SECONDS = 5
_RESTORE = "Check the permissions of its files. If it is damaged, `hauberk restore` a backup."


def check_state(config: Path | None, folder: Path, *, is_shared: bool) -> Iterator[Finding]:
    if fault := _unusable(folder):
        yield Finding(
            "state", "fault", fault, "Run as the gateway's user, or give another --state."
        )
        return
    try:
        with Site.open(config, folder) as site:
            yield from _check_folder(site)
            yield _check_store(site)
            yield _check_model(site)
            yield from _check_labels(site)
            for alert in Alerts(site.database).list():
                yield Finding("alert", "warning", alert.text, "See the console's overview.")
    except (HauberkError, OSError, DBAPIError) as error:
        reason = error.orig if isinstance(error, DBAPIError) else error
        advice = "Check store.url, and that its server runs." if is_shared else _RESTORE
        yield Finding("store", "fault", f"it cannot be used: {reason}", advice)


def _unusable(folder: Path) -> str:
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    if not nearest.is_dir():
        return f"{nearest} is a file, not a folder"
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        return f"this user cannot write to {nearest}"
    return ""


def _check_folder(site: Site) -> Iterator[Finding]:
    folder, findings = site.state, []
    owner, free = folder.stat().st_uid, shutil.disk_usage(folder).free
    ours = [each for each in folder.iterdir() if each.name != "lost+found"]
    if folder.stat().st_mode & 0o077 and any(each.lstat().st_mode & 0o044 for each in ours):
        text = f"other users can look into {folder}, which holds mail"
        findings.append(Finding("state", "warning", text, f"Run `chmod 700 {folder}`."))
    if owner and (strays := [each.name for each in ours if each.lstat().st_uid != owner]):
        text = f"{min(strays)} in {folder} belongs to another user than the folder does"
        advice = f"Run `chown -R {owner} {folder}`."
        findings.append(Finding("state", "fault", text, advice))
    room = f"{folder} has {free / 1024**2:,.0f} MiB free"
    if free < max(_LOW_ON_SPACE, site.settings.limits.size):
        advice = "Make room. On a full disk, mail that has to be held is deferred."
        is_full = free < site.settings.limits.size
        findings.append(Finding("state", "fault" if is_full else "warning", room, advice))
    yield from findings or [Finding("state", "ok", room)]


def _check_store(site: Site) -> Finding:
    with site.database.changing("doctor") as connection:
        connection.rollback()
    if not site.database.is_shared:
        with site.database.engine.connect() as connection:
            if (found := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
                return Finding("store", "fault", f"it fails its own check: {found}", _RESTORE)
    if (seconds := abs(site.database.skew.total_seconds())) > _MOST_SKEW_SECONDS:
        text = f"its clock and this machine's differ by {seconds:,.0f} seconds"
        return Finding("store", "warning", text, "Run NTP on both, or logs will be out of order.")
    return Finding("store", "ok", f"{site.database.place} can be read and written")


def _check_model(site: Site) -> Finding:
    try:
        reader = site.reader
    except HauberkError as error:
        return Finding("model", "fault", str(error), "Install that, or switch reader.ocr off.")
    try:
        version = Registry(site.database).active()
        verdict_for(reader, version, _SAMPLE, "mail", explain=False)
    except (HauberkError, ScoringFailed) as error:
        advice = (
            "Go back with `hauberk models rollback`, or restore a backup. After an upgrade, run "
            "`hauberk models adopt-starter`."
        )
        return Finding("model", "fault", f"the active model cannot judge: {error}", advice)
    return Finding("model", "ok", f"{version.name} loads and judges")


def _check_labels(site: Site) -> Iterator[Finding]:
    counts = standing_counts(site)
    needed, total = site.settings.hardening.gate.min_labels, counts.total()
    if total < needed:
        text = f"too few labels: there are {total}, and hardening needs {needed}"
        advice = "Teach it your own mail: `hauberk learn --ham INBOX --spam JUNK`."
        yield Finding("labels", "warning", text, advice)
        return
    for channel in sorted({channel for channel, _ in counts}):
        ham, spam = counts[channel, False], counts[channel, True]
        text = f"{ham:,} ham and {spam:,} spam as {'SMS' if channel == 'sms' else 'mail'}"
        if ham * _MOST_SPAM_TO_A_HAM < spam or not spam:
            advice = f"Teach it more {'ham' if spam else 'spam'}: it learns by comparing the two."
            yield Finding("labels", "warning", f"one-sided labels: {text}", advice)
        else:
            yield Finding("labels", "ok", text)
