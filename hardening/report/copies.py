"""Keeps this machine's report files true to a store that other machines change too."""

import json

from gateway.store.database import Database
from gateway.store.reports import Reports
from hardening.report.files import remove_files, write_files


def refresh_files(database: Database) -> None:
    """Or a file here would go on quoting a person who was erased elsewhere."""
    # Not a copy such as report-3.old.json, which is the admin's.
    found = database.state.glob("reports/report-*.json")
    files = [file for file in found if file.stem.removeprefix("report-").isdecimal()]
    reports = Reports(database)
    stored = {report.id for report in reports.recent()}
    for file in files:
        report_id = int(file.stem.removeprefix("report-"))
        if report_id not in stored:
            remove_files(database, report_id)
        elif (
            json.loads(file.read_bytes())["excerpts"] != reports.contents(report_id)[0]["excerpts"]
        ):
            write_files(database, report_id)
