"""Messages with their labels, which come from the layout or from whoever names the path."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gateway.errors import HauberkError
from gateway.message.headers import decode_words, split_message
from training.sources import table
from training.sources.files import STDIN, messages_in, visible_entries
from training.sources.found import Found, Reading
from training.sources.mail import looks_like_mail
from training.sources.trec import find_index, indexed_in

# Also the SpamAssassin corpus's own names, such as easy_ham and spam_2.
_CLASS_FOLDER = re.compile(r"(?:(?:easy|hard)_)?(ham|spam|(?:not|non|no)[_ -]?spam)(?:_\d+)?", re.I)
_JUNK = r"(junk|spam|bulk|垃圾邮件|垃圾郵件)( e?-?mail)?"
# mbsync and OfflineIMAP join a folder to its parent with a dot, as in INBOX.Junk.
_JUNK_MAILBOX = re.compile(rf"(?i)(/|/INBOX\.|\]\.){_JUNK}(\.mbox|\.sbd)?([/:]|$)")
_JUNK_LABEL = re.compile(rf"(?i)(^|,)\s*{_JUNK}\s*(,|$)")
_GMAIL_LABELS = re.compile(rb"(?m)^X-Gmail-Labels:(.*(?:\n[ \t].*)*)")


def labelled_in(path: str, reading: Reading) -> Iterator[Found]:
    """A table, a TREC index, or a folder with ham/ and spam/ folders at any depth."""
    if path == STDIN:
        return iter(table.rows_in(sys.stdin.buffer.read(), "standard input", reading))
    if index := find_index(Path(path)):
        return indexed_in(index, reading)
    if not Path(path).is_dir():
        data = Path(path).read_bytes()
        if data.startswith(b"From ") or looks_like_mail(data):
            raise HauberkError(f"{path} is mail with no label; put --ham or --spam before it")
        return iter(table.rows_in(data, path, reading))
    folders = list(_class_folders(Path(path)))
    if not folders:
        raise HauberkError(
            f"{path} has no ham/ or spam/ folder and no TREC index. Name a CSV or TSV file "
            "itself, or pass messages of one kind with --ham or --spam"
        )
    return (
        replace(found, spam=spam)
        for folder, spam in folders
        for found in messages_in(str(folder), reading)
    )


def all_labelled(path: str, spam: bool, reading: Reading) -> Iterator[Found]:
    """Every message at a path, under one label. Refuses what plainly has labels of its own."""
    if path != STDIN and Path(path).is_dir():
        _refuse_other_class(Path(path), spam)
    return _with_label(path, spam, reading)


def _with_label(path: str, spam: bool, reading: Reading) -> Iterator[Found]:
    for found in messages_in(path, reading):
        is_named = found.id == path and not path.lower().endswith(".eml")
        if is_named and found.channel == "mail" and not looks_like_mail(found.raw):
            name = "standard input" if path == STDIN else path
            raise HauberkError(
                f"{name} is not mail: it has no headers. Pass --sms for one text a line, "
                "and unpack an archive first"
            )
        if found.spam is not None:
            table_name = found.id.rpartition(":")[0]
            raise HauberkError(
                f"{table_name} has labels of its own; give it without --ham or --spam"
            )
        if not spam and _is_filed_as_spam(found, path):
            reading.left_out["filed under Junk or Spam, so not ham"] += 1
        else:
            yield replace(found, spam=spam)


def _is_filed_as_spam(found: Found, given: str) -> bool:
    """Gmail exports its Spam with all other mail, and a mail client's folder has a Junk in it."""
    # Only what is below the given path counts, for the admin has spoken about that itself.
    if Path(given).is_dir() and _JUNK_MAILBOX.search(f"/{Path(found.id).relative_to(given)}"):
        return True
    labels = _GMAIL_LABELS.search(split_message(found.raw[:4096])[0])
    # They are in the account's language, and all are encoded if one is not ASCII.
    return bool(labels and _JUNK_LABEL.search(decode_words(labels[1].decode(errors="replace"))))


def _refuse_other_class(path: Path, spam: bool) -> None:
    for folder, holds_spam in _class_folders(path):
        if holds_spam != spam and folder != path:
            raise HauberkError(
                f"{path} is given as {'spam' if spam else 'ham'}, but holds {folder}. "
                "Name the folders one by one, or use `hauberk corpus add`"
            )


def _class_folders(folder: Path) -> Iterator[tuple[Path, bool]]:
    """The innermost folders that are named for a class."""
    inner = [
        each
        for entry in visible_entries(folder)
        if entry.is_dir() and not folder.resolve().is_relative_to(entry.resolve())
        for each in _class_folders(entry)
    ]
    if not inner and (name := _CLASS_FOLDER.fullmatch(folder.name)):
        yield folder, name[1].lower() == "spam"
    yield from inner
