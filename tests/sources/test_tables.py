import csv
import io

import pytest

from gateway.errors import HauberkError
from gateway.message import Reader
from training.dataset import spam_from_paths
from training.sources import Reading, labelled_messages, messages_in

ROWS = [
    ("ham", "See you at 5, ok?"),
    ("spam", 'WIN a "free" phone; text GO'),
    ("ham", '"Quoted" at the start'),
    ("spam", "恭喜您中奖了"),
]
EXPECTED = [(label == "spam", text) for label, text in ROWS]


def written(rows=ROWS, header=("label", "text"), **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([header, *rows] if header else rows)
    return out.getvalue()


def relabelled(ham, spam):
    return written([(spam if label == "spam" else ham, text) for label, text in ROWS])


@pytest.fixture
def read(tmp_path):
    def read(data, channel=None, encoding=None):
        path = tmp_path / "data.csv"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(labelled_messages(Reading(channel, encoding), [str(path)]))

    return read


def pairs(found):
    return [(each.spam, each.raw.decode()) for each in found]


SAVED_AS = {
    "clean": written(),
    "unix lines": written(lineterminator="\n"),
    "mac lines": written(lineterminator="\r"),
    "semicolons": written(delimiter=";"),
    "quoted tsv": written(delimiter="\t"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "spaced": written(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "no header": written(header=None),
    "unknown header": written(header=("Urteil", "Nachricht")),
    "unquoted tsv": "label\ttext\tsource\n" + "".join(f"{a}\t{b}\tx\n" for a, b in ROWS),
    "headerless tsv": "".join(f"{a}\t{b}\n" for a, b in ROWS),
    "bom": written().encode("utf-8-sig"),
    "utf-16": written(delimiter="\t").encode("utf-16"),
    "title": "Texts, March\r\n,\r\n" + written(),
    "excel hint": "sep=;\r\n" + written(delimiter=";"),
    "empty rows": written([ROWS[0], (), ("", ""), *ROWS[1:], ()]),
    "repeated header": written(ROWS[:2]) + written(ROWS[2:]),
    "other columns": written(
        [(n, b, a) for n, (a, b) in enumerate(ROWS)], ("", " Message", "Class")
    ),
    "kaggle": written([(*row, "", "") for row in ROWS], ("v1", "v2", "", "")),
    "capitals": relabelled("HAM", " SPAM "),
    "digits": relabelled(0, 1),
    "not_spam": relabelled("not_spam", "spam"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    found = read(SAVED_AS[form])
    assert pairs(found) == EXPECTED
    assert {each.channel for each in found} == {"sms"}


@pytest.mark.parametrize("encoding", ["gbk", "gb18030", "utf-16le"])
def test_another_encoding_is_asked_for_and_then_read(read, encoding):
    with pytest.raises(HauberkError, match="--encoding"):
        read(written().encode(encoding))
    assert pairs(read(written().encode(encoding), encoding=encoding)) == EXPECTED


def test_an_unquoted_delimiter_stays_in_the_text(read):
    assert pairs(read("v1,v2,,,\nham,one, two,,\n")) == [(False, "one, two")]


def test_stray_quotes_in_a_tsv_swallow_no_rows(read):
    texts = ['"open', "middle", 'closed"']
    assert pairs(read("".join(f"ham\t{text}\n" for text in texts))) == [(False, t) for t in texts]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("label,text\nham,a\nmaybe,b\n", "line 3: the label 'maybe'"),
        ("label,text\nham,a\n-1,b\n", "line 3: the label '-1'"),
        ("label,text\nham,a\n,b\n", "line 3: the label ''"),
        ('label,text\nham,"a\nspam,b\n', "line 2: a quotation mark"),
        ('label,text\nham,"a\nspam,b"\n', "line 2: a quotation mark"),
        ("text,label\none, two,ham\n", "line 2: the label 'two'"),
        ("just\nsome\nlines\n", "no label and text columns"),
        ("label,source\nham,x\nspam,y\n", "no label and text columns"),
        ("", "no label and text columns"),
        (b"PK\x03\x04\x14\0\0\0", "save a spreadsheet as CSV"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(HauberkError, match=cause):
        read(data)


def test_a_table_with_subjects_is_mail_and_its_cells_cannot_add_headers(read):
    rows = [("Hi\nFrom: eve@example.net", "Line one\n\nLine é", "spam")]
    (found,) = read(written(rows, ("Subject", "Message", "Spam/Ham")))
    message = Reader().read(found.raw, found.channel)
    assert (message.subject, message.sender) == ("Hi From: eve@example.net", "")
    assert message.views[0].text.split() == ["Line", "one", "Line", "é"]


@pytest.mark.parametrize(
    ("path", "encoding", "ham", "spam"),
    [
        ("sms-collection/SMSSpamCollection", None, 4827, 747),
        ("sms-collection/spam.csv", "latin-1", 4825, 747),
        ("sms-en/train.tsv", None, 7298, 2705),
        ("enron/enron1", None, 3672, 1500),
    ],
)
def test_published_sets_are_read_whole(corpora, path, encoding, ham, spam):
    found = labelled_messages(Reading(None, encoding), [str(corpora / path)])
    labels = [each.spam for each in found]
    assert (labels.count(False), labels.count(True)) == (ham, spam)


@pytest.mark.parametrize("form", SAVED_AS)
def test_scanning_a_table_reads_its_texts_and_not_its_lines(tmp_path, form):
    data = SAVED_AS[form]
    (tmp_path / "data.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    for channel in ("sms", None):
        assert pairs(messages_in(str(tmp_path / "data.csv"), Reading(channel))) == EXPECTED


@pytest.mark.parametrize("form", ["headerless tsv", "utf-16", "kaggle"])
def test_a_table_under_any_name_is_not_learned_under_one_label(tmp_path, form):
    data = SAVED_AS[form]
    (tmp_path / "texts").write_bytes(data.encode() if isinstance(data, str) else data)
    with pytest.raises(HauberkError, match="texts has labels of its own"):
        next(labelled_messages(Reading("sms"), spam=[str(tmp_path / "texts")]))


@pytest.mark.parametrize("others", [(), ("sent",)])
@pytest.mark.parametrize("delimiter", ",;")
def test_a_table_with_no_labels_takes_the_one_that_is_given(tmp_path, others, delimiter):
    rows = [(text, *others) for _, text in ROWS]
    table = written(rows, ("Message", *others), delimiter=delimiter)
    (tmp_path / "data.csv").write_text(table)
    found = labelled_messages(Reading("sms"), spam=[str(tmp_path / "data.csv")])
    assert pairs(found) == [(True, text) for _, text in ROWS]


@pytest.mark.parametrize("lines", [["No, thanks", "Yes, at 5"], ["Message", "Call me"]])
def test_plain_texts_are_not_taken_for_a_table(tmp_path, lines):
    (tmp_path / "texts.txt").write_text("\n".join(lines))
    found = messages_in(str(tmp_path / "texts.txt"), Reading("sms"))
    assert [each.raw.decode() for each in found] == lines


@pytest.mark.parametrize(("name", "fix"), [("a.xlsx", "CSV UTF-8"), ("takeout.ZIP", "unpack it")])
def test_a_spreadsheet_or_an_archive_is_named_as_such(tmp_path, name, fix):
    (tmp_path / name).write_bytes(b"PK\x03\x04\xa1\0")
    with pytest.raises(HauberkError, match=fix):
        labelled_messages(Reading(), [str(tmp_path / name)])


def test_only_the_spam_of_a_table_is_attacked(tmp_path):
    (tmp_path / "data.csv").write_text(written())
    spam = spam_from_paths(Reader(), [str(tmp_path / "data.csv")], Reading())
    assert pairs(spam) == [pair for pair in EXPECTED if pair[0]]


@pytest.mark.parametrize("heading", ["is_ham", "gut", "is not spam?"])
def test_ones_under_an_unknown_heading_are_not_taken_for_spam(tmp_path, heading):
    (path := tmp_path / "texts.csv").write_text(f"text,{heading}\nWin now,0\nSee you,1\n")
    with pytest.raises(HauberkError, match="1 or yes may mean spam or ham"):
        list(labelled_messages(Reading(), [str(path)]))


@pytest.mark.parametrize(("heading", "spam", "ham"), [("Spam?", 1, 0), ("Art", "spam", "ham")])
def test_an_unknown_heading_will_do_where_the_meaning_is_plain(tmp_path, heading, spam, ham):
    (path := tmp_path / "texts.csv").write_text(f"text,{heading}\nWin now,{spam}\nSee you,{ham}\n")
    assert [each.spam for each in labelled_messages(Reading(), [str(path)])] == [True, False]
