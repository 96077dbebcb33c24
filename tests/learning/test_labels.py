from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from gateway import learning
from gateway.learning import Lesson, learn, learn_many
from gateway.message import Limits, Reader
from gateway.store.labelled_messages import message_bands, messages
from gateway.store.labels import Labels
from gateway.store.models import Registry
from tests.support.models import activate, mail
from tests.support.prose import prose
from training.dataset import stored_examples

pytestmark = pytest.mark.both_engines

READER = Reader(subject_tags=("[SPAM]",))
RAW = mail("From here on\n" + prose(0), Message_ID="<1@example.org>")
FLAGGED = b"X-Spam-Status: Yes, score=8.0\nX-Hauberk-Model: m\nX-Spam-Flag: YES\n"
PASSED = b"X-Spam-Status: No, score=1.0\nX-Hauberk-Model: m\n"


@pytest.fixture(autouse=True)
def tiny_model(database):
    activate(database)


def standing(database):
    return [(each.spam, each.reporter) for each in stored_examples(database, READER)]


def bulk(database, ham=(), spam=(), batch="batch", via="learn", reader=READER, **options):
    lessons = [Lesson(raw, "mail", False) for raw in ham]
    lessons += [Lesson(raw, "mail", True) for raw in spam]
    return learn_many(database, reader, lessons, batch=batch, via=via, **options)


def mails(count, word=""):
    return [mail(f"{word} {prose(f'{word}{number}', 12)}") for number in range(count)]


@pytest.mark.parametrize(
    "copy",
    [
        RAW,
        RAW.replace(b"\n", b"\r\n"),
        RAW + b"\n\n",
        RAW.replace(b"\nFrom here", b"\n>From here"),
        RAW.replace(b"Subject: ", b"Subject: [SPAM] "),
        b"Return-Path: <a@b>\nReceived: by mx\nX-Mozilla-Status: 0001\nStatus: RO\n"
        + FLAGGED
        + RAW,
    ],
    ids=["same", "crlf", "blank lines", "mbox quoting", "subject tag", "added headers"],
)
def test_a_delivered_copy_is_the_same_message(database, copy):
    assert learn(database, READER, RAW, "mail", spam=True) == "added"
    assert learn(database, READER, copy, "mail", spam=True) == "unchanged"
    assert len(Labels(database).list()) == 1


def test_a_later_label_replaces_an_earlier_one_until_it_is_undone(database):
    learn(database, READER, RAW, "mail", spam=True)
    assert learn(database, READER, RAW, "mail", spam=False) == "replaced"
    assert standing(database) == [(False, "")]
    Labels(database).undo(Labels(database).list()[0].id)
    assert standing(database) == [(True, "")]


def test_a_user_replaces_a_user_but_not_the_admin(database):
    learn(database, READER, RAW, "mail", True, "bob@example.com")
    assert learn(database, READER, RAW, "mail", False, "cat@example.com") == "replaced"
    assert standing(database) == [(False, "cat@example.com")]
    assert learn(database, READER, RAW, "mail", True) == "replaced"
    assert learn(database, READER, RAW, "mail", False, "bob@example.com") == "overruled"
    assert standing(database) == [(True, "")]


def test_the_same_message_learned_at_once_is_stored_once(database):
    with ThreadPoolExecutor(4) as pool:
        changes = pool.map(lambda _: learn(database, READER, RAW, "mail", False), range(4))
    assert sorted(changes) == ["added", "unchanged", "unchanged", "unchanged"]


def test_erasing_a_person_removes_what_they_reported_and_sent(database):
    learn(database, READER, mail(prose(1)), "mail", True, "bob@example.com")
    learn(database, READER, mail(prose(2), sender="Bob <BOB@example.com>"), "mail", False)
    assert Labels(database).erase("") == 0
    assert Labels(database).erase("Bob@example.com") == 2
    with database.engine.connect() as connection:
        for table in (messages, message_bands):
            assert connection.scalar(select(func.count()).select_from(table)) == 0


def test_removing_a_corpus_leaves_an_overlapping_one_whole(database):
    shared = mails(3)
    for name, ham in (("one", shared), ("two", shared[:2]), ("two", shared[:2])):
        bulk(database, ham, batch=name, via="corpus")
    assert [(each.name, each.ham) for each in Labels(database).batches()] == [
        ("one", 3),
        ("two", 2),
    ]
    assert len(stored_examples(database, READER, ["one"])) == 3
    Labels(database).undo_batch("one")
    assert len(standing(database)) == 2


def test_our_own_tag_is_no_label(database):
    tagged, foreign, missed = mails(3)
    junk = [FLAGGED + tagged, b"X-Spam-Flag: YES\n" + foreign, PASSED + missed]
    learned = bulk(database, spam=junk)
    assert (learned.spam, learned.skipped["tagged"]) == (2, 1)
    assert bulk(database, spam=junk, include_tagged=True).spam == 1


def test_another_filters_flag_in_observe_only_mode_is_not_ours(database):
    observed = b"X-Hauberk-Observed: action=deliver\nX-Hauberk-Model: m\nX-Spam-Flag: YES\n"
    assert bulk(database, spam=[observed + RAW]).spam == 1


def test_tagged_mail_moved_back_to_junk_takes_back_its_ham_label(database):
    bulk(database, ham=[FLAGGED + RAW])
    bulk(database, spam=[FLAGGED + RAW])
    assert standing(database) == [(True, "")]


def test_a_single_report_is_a_correction_only_if_the_verdict_was_wrong(database):
    learn(database, READER, mail("viagra"), "mail", spam=True)
    learn(database, READER, mail("pills"), "mail", spam=True)
    assert [each.correction for each in stored_examples(database, READER)] == [False, True]


def test_hard_cases_in_a_folder_apply_at_once_but_still_calibrate(database):
    learned = bulk(database, ham=mails(20) + mails(3, "lottery"), spam=mails(10, "viagra"))
    assert learned.corrections == 0
    assert len(Labels(database).overrides()) == 3


def test_mistakes_that_our_headers_show_are_corrections_in_any_folder(database):
    assert bulk(database, ham=[*mails(20), FLAGGED + mail("lottery results")]).corrections == 1


def test_a_small_batch_of_mistakes_is_corrections(database):
    assert bulk(database, ham=mails(25, "lottery"), spam=mails(25)).corrections == 50


def test_a_large_batch_of_mistakes_overrides_nothing_unless_it_is_said_to_be_one(database):
    swapped = {"ham": mails(60, "viagra"), "spam": mails(60)}
    learned = bulk(database, **swapped)
    assert (learned.looks_swapped, learned.corrections, len(standing(database))) == (True, 0, 120)
    assert not Labels(database).overrides()
    bulk(database, **swapped, corrections=True)
    assert all(each.correction for each in stored_examples(database, READER))


def test_a_corpus_neither_corrects_nor_overrides(database):
    assert bulk(database, spam=mails(5), via="corpus").corrections == 0
    assert not Labels(database).overrides()


def test_empty_and_oversized_messages_are_counted_and_the_rest_learned(database):
    ham = [b" \n", mail("x\n" * 5000), RAW]
    learned = bulk(database, ham, reader=Reader(Limits(size=2000)))
    assert (learned.ham, +learned.skipped) == (1, {"empty": 1, "past_limit": 1})


@pytest.mark.parametrize(("via", "loads"), [("learn", 1), ("corpus", 0)])
def test_a_batch_of_many_chunks_loads_the_model_at_most_once(database, monkeypatch, via, loads):
    load, loaded = Registry.load, []
    monkeypatch.setattr(Registry, "load", lambda *given: loaded.append(1) or load(*given))
    monkeypatch.setattr(learning, "CHUNK_MESSAGES", 2)
    assert bulk(database, ham=mails(6), via=via).ham == 6
    assert len(loaded) == loads
