"""The public data sets, and getting them from their makers."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from gateway.errors import HauberkError
from gateway.message import Channel

# Many times what any of these sets needs.
MOST_BYTES = 512 * 1024 * 1024
MOST_FILES = 100_000


@dataclass(frozen=True, slots=True)
class PublicCorpus:
    about: str
    makers: str
    home: str
    terms: str
    channel: Channel
    base_url: str
    archives: tuple[str, ...]
    # Where the labelled data lies among the unpacked files.
    inside: str = "."


PUBLIC_CORPORA = {
    "spamassassin": PublicCorpus(
        about="English mail of 2002 with its headers",
        makers="Justin Mason, Apache SpamAssassin",
        home="https://spamassassin.apache.org/old/publiccorpus/",
        terms="see readme.html on the home page; redistributed on npm as PDDL/CC0",
        channel="mail",
        base_url="https://spamassassin.apache.org/old/publiccorpus/",
        archives=(
            "20030228_easy_ham.tar.bz2",
            "20030228_easy_ham_2.tar.bz2",
            "20030228_hard_ham.tar.bz2",
            "20030228_spam.tar.bz2",
            "20050311_spam_2.tar.bz2",
        ),
    ),
    "enron": PublicCorpus(
        about="Enron-Spam: English mail as lower-cased subjects and bodies",
        makers="Metsis, Androutsopoulos and Paliouras (2006)",
        home="http://www.aueb.gr/users/ion/data/enron-spam/",
        terms="not stated by its makers",
        channel="mail",
        base_url="https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/",
        archives=tuple(f"enron{part}.tar.gz" for part in range(1, 7)),
    ),
    "sms-collection": PublicCorpus(
        about="SMS Spam Collection: English texts",
        makers="Almeida and Gómez Hidalgo (2011)",
        home="https://archive.ics.uci.edu/dataset/228/sms+spam+collection",
        terms="free to use; cite its makers",
        channel="sms",
        base_url="https://archive.ics.uci.edu/static/public/228/",
        archives=("sms+spam+collection.zip",),
        inside="SMSSpamCollection",
    ),
}


def public_corpus(name: str) -> PublicCorpus:
    if name not in PUBLIC_CORPORA:
        raise HauberkError(f"no public corpus is called {name!r}: {', '.join(PUBLIC_CORPORA)}")
    return PUBLIC_CORPORA[name]


def fetch(
    corpus: PublicCorpus, folder: Path, mirror: str | None, progress: Callable[[str], None]
) -> Path:
    """Download and unpack a corpus in an empty folder. Returns the path of its labelled data."""
    for name in corpus.archives:
        url = f"{(mirror or corpus.base_url).rstrip('/')}/{name}"
        _download(url, folder / name, progress)
        try:
            _unpack(folder / name, folder / "unpacked")
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise HauberkError(f"{url} is damaged, or is not an archive") from error
    return folder / "unpacked" / corpus.inside


def _download(url: str, file: Path, progress: Callable[[str], None]) -> None:
    # Imported here because listing corpora does not need it.
    import httpx

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as reply:
            if reply.status_code != httpx.codes.OK:
                raise HauberkError(f"{url} answered {reply.status_code} {reply.reason_phrase}")
            length = reply.headers.get("Content-Length", "")
            total = f" of {int(length) / 1e6:.1f}" if length.isdecimal() else ""
            with file.open("wb") as target:
                for block in reply.iter_bytes():
                    target.write(block)
                    if target.tell() > MOST_BYTES:
                        raise HauberkError(f"{url} is larger than {MOST_BYTES:,} bytes")
                    progress(f"Downloading {file.name}: {target.tell() / 1e6:.1f}{total} MB")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise HauberkError(
            f"cannot download {url}: {error}. Try --mirror, or unpack a copy and `corpus add` it"
        ) from error


def _unpack(archive: Path, folder: Path) -> None:
    """Write out regular files alone: no links, devices or modes, and nothing outside `folder`."""
    room = MOST_BYTES
    for count, (name, content) in enumerate(_regular_files(archive), 1):
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise HauberkError(f"{archive.name} holds an unsafe path, {name}")
        data = content.read(room + 1)
        room -= len(data)
        if room < 0 or count > MOST_FILES:
            raise HauberkError(
                f"{archive.name} unpacks to over {MOST_BYTES:,} bytes or {MOST_FILES:,} files"
            )
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _regular_files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, zipped.open(entry)
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            if member.isfile() and (content := tarred.extractfile(member)):
                yield member.name, content
