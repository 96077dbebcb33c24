from gateway.store.labels import Labels
from gateway.store.models import Registry
from hauberk.admin import quarantine
from tests.support.console import ADMIN, hold, site_on
from tests.support.models import activate


def test_many_held_messages_are_learned_with_one_load_of_the_model(database, monkeypatch):
    activate(database)
    labels, load, loaded = Labels(database), Registry.load, []
    monkeypatch.setattr(Registry, "load", lambda *given: loaded.append(given) or load(*given))
    words = ("one", "two", "six")
    ids = [hold(database, to=f"{word}@example.org", body=f"lottery {word}").id for word in words]

    assert quarantine.release(site_on(database), ADMIN, ids, as_ham=True).learned == 3

    assert len(loaded) == 1
    assert [(each.spam, each.correction) for each in labels.list()] == [(False, True)] * 3
    assert len(labels.overrides()) == 3
    assert labels.erase("two@example.org") == 1  # whom only the envelope names
