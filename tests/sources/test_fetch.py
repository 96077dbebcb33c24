import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gateway.errors import HauberkError
from gateway.store.labels import Labels
from hauberk.admin.corpora import fetch_corpus
from hauberk.settings import Settings
from hauberk.site import Site
from tests.support.commands import hauberk
from tests.support.models import mail
from tests.support.prose import prose
from training import corpora


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and the loopback URL that serves it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def tar(path, files):
    """A value that is a string makes a symbolic link."""
    with tarfile.open(path, f"w:{path.suffix[1:]}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def serve_enron(folder):
    for part in range(1, 7):
        files = {
            f"enron{part}/{kind}/1.{kind}.txt": f"Subject: a\n{prose(kind + str(part))}".encode()
            for kind in ("ham", "spam")
        }
        tar(folder / f"enron{part}.tar.gz", files)


def stored(database):
    return [(each.name, each.channel, each.ham, each.spam) for each in Labels(database).batches()]


def test_the_command_shows_the_terms_and_stores_the_set(served, database):
    folder, url = served
    with zipfile.ZipFile(folder / "sms+spam+collection.zip", "w") as archive:
        archive.writestr("SMSSpamCollection", "ham\tSee you soon\nspam\tClaim your prize\n")
    done = hauberk("corpus", "fetch", "sms-collection", "--mirror", url, state=database.state)
    assert "Almeida" in done.stderr
    assert "Terms: free to use" in done.stderr
    assert stored(database) == [("sms-collection", "sms", 1, 1)]


def test_the_spamassassin_archives_are_labelled_by_their_folders(served, database):
    folder, url = served
    for name in corpora.PUBLIC_CORPORA["spamassassin"].archives:
        inside = name[9:].removesuffix(".tar.bz2")
        tar(folder / name, {f"{inside}/0001.abc": mail(prose(name)), f"{inside}/cmds": b"mv a b"})
    progress = []
    fetch_corpus(Site(Settings(), database), "spamassassin", url, progress.append)
    assert stored(database) == [("spamassassin", "mail", 3, 2)]
    assert progress[0].startswith("Downloading 20030228_easy_ham.tar.bz2")


def test_links_in_an_archive_are_not_followed(served, database, tmp_path):
    folder, url = served
    serve_enron(folder)
    (tmp_path / "private.eml").write_bytes(mail("private"))
    tar(folder / "enron6.tar.gz", {"enron6/ham/link.eml": str(tmp_path / "private.eml")})
    fetch_corpus(Site(Settings(), database), "enron", url)
    assert stored(database) == [("enron", "mail", 5, 5)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "answered 404"),
        (lambda path: path.write_text("<html>Moved</html>"), "not an archive"),
        (lambda path: path.write_bytes(path.read_bytes()[:300]), "is damaged"),
        (lambda path: tar(path, {"../../escaped": b"x"}), "unsafe path"),
        (lambda path: tar(path, {str(path.parent / "escaped"): b"x"}), "unsafe path"),
        (lambda path: tar(path, {"ham/big": bytes(200_000)}), "unpacks to over"),
        (lambda path: path.write_bytes(bytes(200_000)), "is larger than"),
    ],
)
def test_a_bad_download_stores_and_leaves_nothing(served, database, monkeypatch, spoil, cause):
    folder, url = served
    monkeypatch.setattr(corpora, "MOST_BYTES", 100_000)
    serve_enron(folder)
    spoil(folder / "enron2.tar.gz")
    with pytest.raises(HauberkError, match=cause):
        fetch_corpus(Site(Settings(), database), "enron", url)
    assert stored(database) == []
    assert not [*folder.parent.rglob("escaped"), *database.state.glob("download-*")]
