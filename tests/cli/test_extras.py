import shlex
import sys
import tomllib
from pathlib import Path

from gateway.extras import install_command

ROOT = Path(__file__).parents[2]


def test_an_extra_is_installed_by_its_libraries_into_this_environment():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["optional-dependencies"]["postgresql"]
    assert shlex.split(install_command("postgresql")) == [
        *(sys.executable, "-m", "pip", "install"),
        *wanted,
    ]


def test_an_environment_without_pip_is_given_uv(monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    assert install_command("ocr").startswith("uv pip install --python ")


def test_no_page_asks_an_index_for_our_name():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    assert not [page.name for page in pages if "hauberk[" in page.read_text()]
