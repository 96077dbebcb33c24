import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from gateway.store.alerts import Alerts
from gateway.store.history import History
from gateway.store.jobs import Jobs
from gateway.store.tokens import Tokens
from tests.support.console import entry, open_console, report
from tests.support.gateway import Gateway, mail
from tests.support.next_hop import NextHop
from tests.support.waiting import wait_for

ALERT_RULES = Path(__file__).parents[2] / "config" / "alerts.yml"


def total(text, name, **labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def test_metrics_count_the_mail_of_every_worker(tmp_path, database, model):
    headers = {"Authorization": f"Bearer {Tokens(database).create('prometheus', 'read')[1]}"}
    with NextHop() as hop, Gateway(tmp_path, upstream=hop.address, workers=2) as gateway:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(gateway.send, [mail(), mail(), mail(b"lottery")] * 20))

        def scrape():
            text = gateway.get("/metrics", headers=headers).text
            # The history is written in batches, and a slow next hop is given as last seen.
            is_up = total(text, "hauberk_next_hop_up")
            return total(text, "hauberk_messages_total") == 60 and is_up and text

        text = wait_for(scrape)
    assert total(text, "hauberk_messages_total", action="tag") == 20
    assert total(text, "hauberk_score_bucket", le="5.0") == 40
    assert total(text, "hauberk_latency_seconds_count") == 60
    assert total(text, "hauberk_next_hop_up", address=hop.address) == 1


async def test_counters_do_not_fall_when_history_expires(console, database):
    History(database).add([entry(time=datetime.now(UTC) - timedelta(40), latency_ms=3.0)])
    History(database).prune(console.site.settings.history)
    text = (await console.api.get("/metrics")).text
    assert total(text, "hauberk_messages_total") == 1
    assert total(text, "hauberk_latency_seconds_sum") == 0.003
    under = [total(text, "hauberk_latency_seconds_bucket", le=le) for le in ("0.002", "0.004")]
    assert under == [0, 1]


async def test_a_next_hop_that_refuses_needs_attention(database, model, monkeypatch):
    monkeypatch.setattr("hauberk.web.api.status.PATIENT_SECONDS", 60)
    with NextHop() as hop:
        hop.faults["connect"] = "421 4.3.2 Closed for the night"
        async with open_console(database, f'[smtp]\nupstream = "{hop.address}"') as console:
            assert [each["up"] for each in (await console.get("/status"))["hops"]] == [False]
            assert "Closed for the night" in (await (await console.browser()).get("/")).text
        assert hop.connections == 1


async def test_the_example_rules_name_only_real_metrics(console, database, model):
    report(database, model.name)
    Alerts(database).raise_("hold", "text")
    Jobs(database).claim("harden", {}, "schedule")[1].close()
    text = (await console.api.get("/metrics")).text
    names = set(re.findall(r"\bhauberk_\w+", ALERT_RULES.read_text()))
    assert len(names) > 5
    assert names <= set(re.findall(r"\bhauberk_\w+", text))


async def test_without_the_store_it_is_alive_and_not_ready(console, database):
    anyone = console.client()
    assert (await anyone.get("/readyz")).status_code == 200
    with database.engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE revisions RENAME TO gone")
    assert [(await anyone.get(p)).status_code for p in ("/healthz", "/readyz")] == [200, 503]
