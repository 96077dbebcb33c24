import gzip
import mailbox
import os

import pytest

from gateway.errors import HauberkError
from gateway.message import Reader
from tests.support.models import mail
from training.sources import Reading, labelled_messages, messages_in

MAILS = [mail("First\n\nFrom me at 10:30\nregards"), mail("Second"), mail("第三")]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return str(path)


def raws(path, reading=None):
    found = messages_in(str(path), reading or Reading())
    return [each.raw.replace(b"\r\n", b"\n").rstrip(b"\n") + b"\n" for each in found]


def test_an_mbox_gives_back_what_the_standard_library_put_in(tmp_path):
    box = mailbox.mbox(tmp_path / "Junk")
    for raw in MAILS:
        box.add(raw)
    box.close()
    assert raws(tmp_path / "Junk") == MAILS
    names = [each.id for each in messages_in(str(tmp_path / "Junk"), Reading())]
    assert names == [f"{tmp_path}/Junk:{number}" for number in (1, 2, 3)]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\n"])
@pytest.mark.parametrize(
    "separator",
    [b"From - Mon Mar 02 10:00:00 2026", b"From ", b"From 17@xxx Mon Mar 02 10:00:00 +0000 2026"],
    ids=["thunderbird", "bare", "gmail"],
)
def test_mboxes_split_only_at_real_separators(tmp_path, separator, start, line_end):
    data = start + b"".join(separator + b"\n" + raw + b"\n" for raw in MAILS)
    assert raws(write(tmp_path / "box", data.replace(b"\n", line_end))) == MAILS


def test_a_large_mbox_is_read_too(tmp_path):
    big = mail("filler line\n" * 1_500_000)
    path = write(
        tmp_path / "box", b"".join(b"From - 0:00\n" + raw + b"\n" for raw in (big, MAILS[1]))
    )
    assert raws(path) == [big, MAILS[1]]


def test_mail_that_was_moved_out_of_a_thunderbird_folder_is_left_out(tmp_path):
    kept, moved = (
        b"X-Mozilla-Status: " + status + b"\n" + MAILS[1] for status in (b"0001", b"0009")
    )
    reading = Reading()
    assert raws(write(tmp_path / "Junk", b"From \n" + moved + b"\nFrom \n" + kept), reading) == [
        kept
    ]
    assert reading.left_out.total() == 1


def test_an_eml_file_is_one_message_whatever_it_holds(tmp_path):
    raw = mail("text\n\nFrom a@b Mon Mar 02 10:00:00 2026\nSubject: inner")
    path = write(tmp_path / "a.eml", b"From x Mon Mar 02 10:00:00 2026\n" + raw)
    assert [(each.id, each.raw) for each in messages_in(path, Reading())] == [(path, raw)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_eml_file_saved_by_an_editor_reads_the_same(tmp_path, encoding):
    assert raws(write(tmp_path / "a.eml", MAILS[2].decode().encode(encoding))) == [MAILS[2]]


def test_a_maildir_gives_its_own_live_mail_and_not_its_junk(tmp_path):
    write(tmp_path / "cur/1:2,S", MAILS[0])
    write(tmp_path / "new/2", MAILS[1])
    for other in ("cur/3:2,ST", "tmp/4", ".Junk/cur/5", "Junk/cur/6", "dovecot-uidlist"):
        write(tmp_path / other, MAILS[2])
    assert raws(tmp_path) == MAILS[:2]


def test_a_folder_gives_its_mail_in_order_and_counts_the_rest(tmp_path):
    write(tmp_path / "b/deep/1", MAILS[1])
    write(tmp_path / "a.eml", MAILS[0])
    write(tmp_path / "Junk.msf", b"// <!-- <mdb:mork:z v='1.4'/> -->")
    write(tmp_path / "empty", b"")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    reading = Reading()
    assert raws(tmp_path, reading) == MAILS[:2]
    assert reading.left_out == {"not mail": 2}


def test_sms_lines_keep_their_line_numbers(tmp_path):
    path = write(tmp_path / "texts.txt", "one\r\n\r\n二\u2028more\r\n".encode("utf-16"))
    found = [(each.id, each.raw.decode()) for each in messages_in(path, Reading("sms"))]
    assert found == [(f"{path}:1", "one"), (f"{path}:3", "二\u2028more")]


def test_the_enron_layout_keeps_the_first_line_of_the_body(tmp_path):
    write(tmp_path / "enron1/ham/1.ham.txt", b"Subject: gas deal\r\nnote : see below\r\nthanks")
    write(tmp_path / "enron1/spam/2.spam.txt", b"Subject: \n pills here")
    write(tmp_path / "enron1/Summary.txt", b"Legitimate")
    ham, spam = labelled_messages(Reading(), [str(tmp_path)])
    assert (ham.spam, spam.spam) == (False, True)
    message = Reader().read(ham.raw)
    assert (message.subject, message.views[0].text.split()[0]) == ("gas deal", "note")
    assert Reader().read(spam.raw).views[0].text.strip() == "pills here"


def test_a_trec_index_labels_its_files(tmp_path):
    write(tmp_path / "data/000/000", MAILS[0])
    write(tmp_path / "data/000/001", MAILS[1])
    index = write(tmp_path / "full/index", b"spam ../data/000/000\nham ../data/000/001\n")
    for path in (index, str(tmp_path)):
        found = labelled_messages(Reading(), [path])
        assert [(each.spam, each.raw) for each in found] == [(True, MAILS[0]), (False, MAILS[1])]
    (tmp_path / "data/000/001").unlink()
    with pytest.raises(HauberkError, match="line 2: there is no file"):
        list(labelled_messages(Reading(), [index]))


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        (" ", "\t", "utf-8"),
        (" ", "  ", "utf-8"),
        ("/", "\\", "utf-8"),
        ("spam", "\nspam", "utf-8"),
        ("\n", "\r", "utf-8-sig"),
        ("\n", "\r\n", "utf-16"),
    ],
)
def test_a_trec_index_is_known_however_it_was_saved(tmp_path, old, new, encoding):
    write(tmp_path / "data/0", MAILS[0])
    write(tmp_path / "data/1", MAILS[1])
    lines = "spam ../data/0\nham ../data/1\n".replace(old, new)
    found = labelled_messages(
        Reading(), [write(tmp_path / "full/some.txt", lines.encode(encoding))]
    )
    assert [(each.spam, each.raw) for each in found] == [(True, MAILS[0]), (False, MAILS[1])]


def test_a_table_whose_first_text_has_a_slash_is_no_index(tmp_path):
    [found] = labelled_messages(Reading(), [write(tmp_path / "texts.tsv", b"ham\tand/or\n")])
    assert found.raw == b"and/or"


def test_gbk_bodies_under_false_headers_are_read_as_text(tmp_path):
    heads = (b"Content-Transfer-Encoding: base64", b"Content-Type: text/html;\n charset=us-ascii")
    for number, head in enumerate(heads):
        write(tmp_path / f"data/{number}", b"Subject: x\n" + head + "\n\n发票<代开>".encode("gbk"))
    index = write(tmp_path / "full/index", b"spam ../data/0\nspam ../data/1\n")
    texts = [
        Reader().read(each.raw).views[0].text for each in labelled_messages(Reading(), [index])
    ]
    assert texts == ["发票<代开>"] * 2


@pytest.mark.parametrize(
    ("how", "path", "cause"),
    [
        ("ham", "corpus", "is given as ham, but holds"),
        ("spam", "table.csv", "has labels of its own"),
        ("spam", "texts.txt", "Pass --sms"),
        ("spam", "missing", "no such file"),
        ("paths", "corpus/ham/1.eml", "mail with no label"),
        ("paths", "loose", "no ham/ or spam/ folder"),
    ],
)
def test_a_path_that_would_teach_the_wrong_thing_is_refused(tmp_path, how, path, cause):
    for name in ("corpus/ham/1.eml", "corpus/spam/2.eml", "loose/3.eml"):
        write(tmp_path / name, MAILS[0])
    write(tmp_path / "table.csv", b"label,text\nham,hello\n")
    write(tmp_path / "texts.txt", b"Note: one text\nand another\n")
    with pytest.raises(HauberkError, match=cause):
        list(labelled_messages(Reading(), **{how: [str(tmp_path / path)]}))


def test_the_spam_in_a_gmail_export_is_not_learned_as_ham(tmp_path):
    filed = (b"Inbox,Spam reports", b"Unread,\r\n Spam,Category Promotions", b"Spam")
    box = b"".join(
        b"From 1@xxx Mon Mar 02 10:00:00 +0000 2026\r\nX-GM-THRID: 1\r\n"
        b"X-Gmail-Labels: %s\r\n%s\r\n" % pair
        for pair in zip(filed, MAILS, strict=True)
    )
    path, reading = write(tmp_path / "All mail.mbox", box), Reading()
    assert [each.id for each in labelled_messages(reading, ham=[path])] == [f"{path}:1"]
    assert reading.left_out == {"filed under Junk or Spam, so not ham": 2}


@pytest.mark.parametrize("given", ["Junk", "./Junk/", "."])
def test_the_junk_in_a_thunderbird_account_is_not_learned_as_ham(tmp_path, monkeypatch, given):
    for name, raw in zip(("Inbox", "Junk", "Junkers"), MAILS, strict=True):
        write(tmp_path / "Junk" / name, b"From - 0:00\n" + raw)
    monkeypatch.chdir(tmp_path / "Junk" if given == "." else tmp_path)
    assert [each.raw for each in labelled_messages(Reading(), ham=[given])] == MAILS[::2]


@pytest.mark.parametrize(
    "labels", [b"=?UTF-8?Q?Spam,Ge=C3=B6ffnet?=", b"=?UTF-8?B?5Z6D5Zy+6YKu5Lu2LOacquivuw==?="]
)
def test_gmails_spam_is_known_in_other_languages(tmp_path, labels):
    path = write(tmp_path / "mail.mbox", b"From - 0:00\nX-Gmail-Labels: %s\n" % labels + MAILS[0])
    assert not list(labelled_messages(Reading(), ham=[path]))


@pytest.mark.parametrize("name", ["INBOX.Junk", "[Gmail].Spam", "Bulk"])
def test_junk_is_known_under_the_names_that_programs_give_it(tmp_path, name):
    write(tmp_path / name, b"From - 0:00\n" + MAILS[0])
    write(tmp_path / "about.spam", b"From - 0:00\n" + MAILS[1])
    assert [each.raw for each in labelled_messages(Reading(), ham=[str(tmp_path)])] == [MAILS[1]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("Maildir/cur/1:2,S", gzip.compress(MAILS[0], mtime=0), "compressed"),
        ("offer.msg", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Outlook"),
        ("offer.pdf", b"%PDF-1.7", "a PDF"),
    ],
    ids=["dovecot", "outlook", "pdf"],
)
def test_what_is_not_plain_mail_gets_no_verdict(tmp_path, name, content, cause):
    write(tmp_path / name, content)
    with pytest.raises(HauberkError, match=cause):
        list(messages_in(str(tmp_path / name.partition("/")[0]), Reading()))
