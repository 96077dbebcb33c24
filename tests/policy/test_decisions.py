import email
import email.policy

import pytest
from pydantic import ValidationError

from gateway.message import Message, View
from gateway.policy import HeaderChanges, Origin, Policy, PolicySettings
from gateway.verdict import Verdict

STRICT = {"subject_tag_at": 8, "quarantine_at": 10, "reject_at": 15}
PAST_A_LIMIT = Verdict(5.0, "model", None, error="over the size limit")


def verdict(score, author="ann@sender.example"):
    return Verdict(score, "model", Message("mail", (View(""),), sender=author))


def policy(**given):
    return Policy(PolicySettings.model_validate(given))


@pytest.mark.parametrize(("score", "action"), [(4.99, "deliver"), (5, "tag"), (1000, "tag")])
def test_by_default_spam_is_only_tagged(score, action):
    decision = policy().decide(verdict(score))
    assert (decision.action, decision.changes.subject_tag) == (action, None)


@pytest.mark.parametrize(
    ("score", "action", "tag"),
    [
        (7.9, "tag", None),
        (8, "tag", "[SPAM]"),
        (10, "quarantine", "[SPAM]"),
        (15, "reject", "[SPAM]"),
    ],
)
def test_each_action_has_its_threshold(score, action, tag):
    decision = policy(**STRICT).decide(verdict(score))
    assert (decision.action, decision.changes.subject_tag) == (action, tag)


@pytest.mark.parametrize(
    ("score", "status", "stars"),
    [(4.99, "No, score=4.9", 4), (-0.04, "No, score=-0.1", 0), (7.3, "Yes, score=7.3", 7)],
)
def test_the_shown_score_never_contradicts_the_verdict(score, status, stars):
    added = dict(policy().decide(verdict(score)).changes.add)
    assert added["X-Spam-Status"] == f"{status} required=5.0"
    assert added["X-Spam-Level"] == "*" * stars


@pytest.mark.parametrize(
    ("recipient", "action"),
    [
        ("bob@other.example", "reject"),
        ("bob@EXAMPLE.org", "quarantine"),
        ("Boss+news@example.org", "tag"),
        ("bob@sales.example.org", "deliver"),
        ("Postmaster@other.example", "tag"),
        ("abuse@example.org", "tag"),
        ("postmaster", "tag"),
    ],
)
def test_narrower_scopes_override_only_the_keys_they_give(recipient, action):
    scopes = {
        "example.org": {"reject_at": "never"},
        "boss@example.org": {"quarantine_at": "never"},
        ".example.org": {"observe_only": True},
    }
    assert policy(**STRICT, recipients=scopes).decide(verdict(20), recipient).action == action


@pytest.mark.parametrize("rules", [{"reject_at": 0}, {"quarantine_at": -1}])
def test_a_number_that_was_meant_as_off_is_refused(rules):
    for settings in (rules, {"recipients": {"example.org": rules}}):
        with pytest.raises(ValueError, match='write "never"'):
            policy(**settings)


def test_where_a_refusal_would_bounce_spam_is_quarantined_and_unread_mail_is_tagged():
    assert policy().decide(PAST_A_LIMIT).action == "reject"
    assert policy().decide(PAST_A_LIMIT, can_refuse=False).action == "tag"
    assert policy(**STRICT).decide(verdict(20), can_refuse=False).action == "quarantine"


def test_observe_only_changes_nothing_that_a_folder_rule_could_see():
    decision = policy(**STRICT, observe_only=True).decide(verdict(20))
    raw = b"X-Spam-Flag: NO\nSubject: a\n\nbody\n"
    observed = b"X-Hauberk-Observed: action=reject score=20.0\nX-Hauberk-Model: model\n"
    assert (decision.action, decision.reason) == ("deliver", "observe-only; would reject")
    assert decision.changes.apply(raw) == observed + raw


@pytest.mark.parametrize(
    "origin",
    [
        Origin(client="::ffff:192.0.2.7"),
        Origin(sender="a@mail.bad.example"),
        Origin(author="Eve@Sender.Example"),
    ],
)
def test_the_block_list_matches_client_sender_and_author(origin):
    blocking = policy(block=["192.0.2.0/24", "*.bad.example", "eve@sender.example"])
    assert blocking.decide(verdict(0), origin=origin).action == "reject"
    assert (
        blocking.decide(verdict(0), origin=Origin("192.0.3.7", "a@bad.example")).action == "deliver"
    )


@pytest.mark.parametrize(
    ("origin", "action"),
    [
        (Origin(sender="ann@sender.example"), "reject"),
        (Origin(author_proven=True), "deliver"),
        (Origin(author="ann@other.example", author_proven=True), "reject"),
        (Origin(client="2001:db8::5"), "deliver"),
    ],
)
def test_the_allow_list_needs_the_clients_address_or_a_proven_author(origin, action):
    allowing = policy(**STRICT, allow=["@sender.example", "2001:db8::/32"])
    decision = allowing.decide(verdict(20), origin=origin)
    assert decision.action == action
    assert (dict(decision.changes.add)["X-Spam-Level"] == "") == (action == "deliver")


def test_a_recipients_own_list_goes_before_the_sites():
    lists = policy(
        allow=["192.0.2.7"], recipients={"bob@example.org": {"block": ["sender.example"]}}
    )
    decisions = lists.decide_all(
        verdict(0), ("bob@example.org", "cat@example.org"), Origin("192.0.2.7")
    )
    assert [decision.action for decision in decisions.values()] == ["quarantine", "deliver"]


@pytest.mark.parametrize("tag", ["[SPAM]", "[垃圾邮件]"])
@pytest.mark.parametrize(
    ("field", "subject"),
    [
        (b"Subject: Hello\r\n there\r\n", " Hello there"),
        (b"subject:=?gb2312?B?xOO6ww==?=\r\n", " 你好"),
        (b"Subject:\r\n =?utf-8?q?caf=C3=A9?=\r\n", " café"),
        (b"", ""),
    ],
)
def test_a_subject_is_tagged_once_however_it_is_encoded(tag, field, subject):
    changes = HeaderChanges(subject_tag=tag)
    tagged = changes.apply(b"To: b\r\n" + field + b"\r\nSubject: in the body\r\n")
    shown = email.message_from_bytes(tagged, policy=email.policy.default)["Subject"]
    assert shown.split() == (tag + subject).split()
    assert tagged.endswith(b"\r\n\r\nSubject: in the body\r\n")
    assert changes.apply(tagged) == tagged


def test_only_the_named_fields_are_removed():
    raw = b"X-Spam-Flag: a\r\n\tb\r\nX-Spam-Flagged: c\r\nX-SPAM-FLAG:\r\n\r\nX-Spam-Flag: d\r\n"
    kept = b"X-Spam-Flagged: c\r\n\r\nX-Spam-Flag: d\r\n"
    assert HeaderChanges(remove=("X-Spam-Flag",)).apply(raw) == kept


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"reject_at": "high"}, "number of points"),
        ({"subject_tag": "a\nBcc: b"}, "one line"),
        ({"block": ["192.0.2.1/24"]}, "host bits"),
        ({"allow": ["ann*@example.org"]}, "is not like"),
    ],
)
def test_bad_rules_are_refused_with_the_reason(given, reason):
    with pytest.raises(ValidationError, match=reason):
        policy(**given)
