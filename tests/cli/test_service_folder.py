import os

import pytest

from hardening.report.files import write_files
from hauberk.cli import demo
from hauberk.site import Site
from tests.support.console import report


@pytest.fixture
def service(tmp_path, monkeypatch):
    state, config = tmp_path / "var", tmp_path / "etc.toml"
    monkeypatch.setattr("hauberk.site.SERVICE_STATE", state)
    monkeypatch.setattr("hauberk.site.SERVICE_CONFIG", config)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    config.write_text("policy.tag_at = 7")
    return state


def test_a_shell_finds_the_services_state_and_config_unless_told_otherwise(service, tmp_path):
    def opened(state=None):
        with Site.open(None, state) as site:
            return site.state, site.settings.policy.tag_at

    assert opened() == (tmp_path / "hauberk", 5)
    service.mkdir()
    assert opened() == (service, 7)
    assert opened(tmp_path / "other") == (tmp_path / "other", 5)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files for another user")
def test_root_leaves_nothing_there_that_the_service_cannot_use(service):
    service.mkdir()
    os.chown(service, 54321, 54321)
    with Site.open() as site, site.database.backend.new_sign():
        write_files(site.database, report(site.database, "model"))
        assert {path.stat().st_uid for path in service.rglob("*")} == {54321}


def test_the_demo_does_not_take_the_services_empty_folder(service, monkeypatch):
    def walk(state, _tell):
        raise LookupError(state)

    service.mkdir()
    monkeypatch.setattr(demo, "SERVICE_STATE", service)
    monkeypatch.setattr("hauberk.demo.walk.walk", walk)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(LookupError, match="hauberk-demo-state-"):
        demo.demo(state=service)
