"""The messages at a path: a file, a folder of files, a Maildir, or standard input."""

import mmap
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from gateway.errors import HauberkError
from training.sources import table
from training.sources.found import Found, Reading
from training.sources.mail import Contents, looks_like_mail, mail_in, starts_an_mbox
from training.sources.text import decode, sms_lines

STDIN = "-"
_MAILDIR_PARTS = ("cur", "new")
_MAPPED_FROM = 16 * 1024 * 1024
_UNREADABLE = {
    (".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".tar"): "an archive; unpack it first",
    (".xlsx", ".xls", ".ods", ".numbers"): 'a spreadsheet; save it as "CSV UTF-8"',
    (".pst", ".ost"): "an Outlook store; convert it to mboxes with readpst",
    (".emlx",): "Apple Mail's own copy; save an mbox with Mailbox > Export Mailbox",
    (".msf",): "Thunderbird's index; the mail is in the file of the same name without .msf",
}
# By their first bytes, where a name says nothing: other programs call plain mail .msg too.
_NOT_PLAIN_MAIL = {
    (b"\xd0\xcf\x11\xe0",): "an Outlook or Office file; save the message as .eml",
    (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff"): "a PDF or a picture; name the mail that carried it",
    (b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"BZh9", b"Dovecot-LZ4", b"CRYPTED\x03"): (
        "compressed or encrypted; unpack it, or have `doveadm backup` write a plain copy"
    ),
}


def check_paths(paths: list[str]) -> None:
    """Refuse a mistyped path before anything is done with the others."""
    if paths.count(STDIN) > 1:
        raise HauberkError("standard input (-) can be read only once")
    for path in paths:
        if path != STDIN and not os.access(path, os.R_OK):
            reason = "permission denied" if os.access(path, os.F_OK) else "no such file or folder"
            raise HauberkError(f"cannot read {path}: {reason}")
        for suffixes, advice in _UNREADABLE.items():
            if path.lower().endswith(suffixes) and Path(path).is_file():
                raise HauberkError(f"{path} is {advice}")


def messages_in(path: str, reading: Reading) -> Iterator[Found]:
    """In a fixed order. A file that is named is always read; a folder's must look like mail."""
    if path == STDIN:
        yield from _in_contents(sys.stdin.buffer.read(), path, reading, single=False)
    elif Path(path).is_dir():
        yield from _in_folder(Path(path), reading)
    else:
        yield from map(_plain, _in_file(path, reading))


def visible_entries(folder: Path) -> list[Path]:
    visible = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted(visible, key=lambda entry: entry.name)


def _in_folder(folder: Path, reading: Reading) -> Iterator[Found]:
    parts = [folder / name for name in _MAILDIR_PARTS if (folder / name).is_dir()]
    is_maildir = len(parts) + (folder / "tmp").is_dir() > 1
    # Never a Maildir's subfolders: the Junk inside an inbox is no ham.
    for entry in parts if is_maildir else visible_entries(folder):
        if entry.is_file():
            yield from _in_member(entry, reading)
        elif entry.is_dir() and not folder.resolve().is_relative_to(entry.resolve()):
            yield from _in_folder(entry, reading)


def _in_member(file: Path, reading: Reading) -> Iterator[Found]:
    if "T" in file.name.partition(":2,")[2]:
        reading.left_out["deleted or moved out of the mailbox"] += 1
        return
    if reading.channel != "sms" and table.has_suffix(file.name):
        reading.left_out["not mail"] += 1
        return
    for found in _in_file(str(file), reading):
        if found.channel == "sms" or _is_one_mail(found.id) or looks_like_mail(found.raw):
            yield _plain(found)
        else:
            reading.left_out["not mail"] += 1


def _plain(found: Found) -> Found:
    """Such bytes would otherwise be judged or learned as if they were a message's text."""
    for starts, advice in _NOT_PLAIN_MAIL.items():
        if found.channel == "mail" and found.raw.startswith(starts) and not _is_eml(found.id):
            raise HauberkError(f"{found.id} is {advice}")
    return found


def _in_file(name: str, reading: Reading) -> Iterator[Found]:
    with Path(name).open("rb") as file:
        contents: Contents
        if os.fstat(file.fileno()).st_size >= _MAPPED_FROM:
            contents = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        else:
            contents = file.read()
    return _in_contents(contents, name, reading, single=_is_one_mail(name))


def _in_contents(contents: Contents, name: str, reading: Reading, single: bool) -> Iterator[Found]:
    if reading.channel == "sms" or table.has_suffix(name):
        text = decode(contents[:], name, reading.encoding)
        if (rows := table.rows_if_table(text, name, reading)) is not None:
            return iter(rows)
        if reading.channel == "sms":
            if starts_an_mbox(contents) or (single and looks_like_mail(contents[:])):
                raise HauberkError(f"{name} is mail, not one text a line. Leave out --sms")
            return sms_lines(text, name)
    return mail_in(contents, name, reading, single=single)


def _is_eml(name: str) -> bool:
    return name.lower().endswith(".eml")


def _is_one_mail(name: str) -> bool:
    return _is_eml(name) or f"/{name}".split("/")[-2] in _MAILDIR_PARTS
