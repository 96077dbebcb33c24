import pytest

from gateway.learning import learn
from gateway.store.jobs import Jobs
from gateway.store.models import Registry
from hauberk.admin import models
from tests.support.console import report
from tests.support.models import keyword_version, mail


@pytest.fixture
def candidate(database, model, monkeypatch):
    # The reports here have none of the figures that a candidate's page shows.
    monkeypatch.setattr("hardening.promotion.write_files", lambda *_: None)
    version = keyword_version({"tonic": 9.0}, parent=model.name)
    Registry(database).add(version)
    return version


@pytest.mark.parametrize(("action", "decision"), [("approve", "promoted"), ("refuse", "declined")])
async def test_a_waiting_candidate_is_decided_once(
    console, database, model, candidate, action, decision
):
    number, browser = report(database, model.name, candidate.name), await console.browser()
    assert "Approve and activate" in (await browser.get("/hardening")).text
    assert "Approve" not in (await (await console.browser("read")).get("/hardening")).text
    await browser.post(f"/hardening/reports/{number}", data={**browser.csrf, "action": action})
    assert (await console.get("/reports"))[0]["decision"] == decision
    assert (Registry(database).active_name() == candidate.name) == (action == "approve")
    assert (await console.api.post(f"/v1/reports/{number}/approve")).status_code == 400


async def test_a_second_click_on_roll_back_does_not_go_further(console, database, model, candidate):
    await console.post(f"/models/{candidate.name}/activate")
    for status in (200, 409):
        response = await console.api.post(f"/v1/models/rollback?expected={candidate.name}")
        assert (response.status_code, Registry(database).active_name()) == (status, model.name)


async def test_two_models_stand_side_by_side(console, model, candidate):
    page = await (await console.browser()).get(f"/models/compare?b={candidate.name}")
    assert page.text.index(f"<b>{model.name}") < page.text.index(f"<b>{candidate.name}")


async def test_a_newer_starter_is_adopted_with_the_labels_kept(
    console, database, model, monkeypatch, tmp_path
):
    learn(database, console.site.reader, mail("lottery"), "mail", False)
    assert (await console.get("/status"))["newer_starter"] is None
    newer = keyword_version({"elixir": 9.0})
    (tmp_path / "starter.json").write_text(newer.manifest.to_json())
    monkeypatch.setattr(models, "MANIFEST", tmp_path / "starter.json")
    monkeypatch.setattr(models, "load_starter", lambda: newer)
    assert "Adopt it" in (await (await console.browser()).get("/models")).text

    assert await console.post("/models/adopt-starter") == {"model": newer.name}

    status = await console.get("/status")
    assert (status["newer_starter"], status["labels"]) == (None, 1)
    assert Registry(database).anchor_name() == newer.name
    assert await console.post("/models/rollback") == {"model": model.name}


async def test_a_running_job_blocks_another_and_can_be_cancelled(console, database):
    job_id, lock = Jobs(database).claim("harden", {}, "schedule")
    with lock:
        assert (await console.api.post("/v1/harden")).status_code == 409
        browser = await console.browser()
        assert "Cancel</button>" in (await browser.get("/hardening")).text
        await browser.post(f"/hardening/jobs/{job_id}/cancel", data=browser.csrf)
        assert not Jobs(database).beat(job_id, "", 0.5)
    assert "The last job did not finish" in (await browser.get("/")).text
