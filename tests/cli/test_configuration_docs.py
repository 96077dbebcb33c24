import re
import tomllib
from pathlib import Path

import pytest

from hauberk import reference
from hauberk.settings import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "config" / "hauberk.toml"


def switched_on():
    text = re.sub(r"(?m)^#(?=\S)", "", EXAMPLE.read_text())
    # The example has no secret that could be copied.
    return text.replace('secret = ""', f'secret = "{"x" * 16}"')


def test_the_example_changes_nothing_as_it_stands():
    assert Settings.load(EXAMPLE).model_dump() == Settings().model_dump()


def test_the_example_covers_every_section_and_every_line_of_it_loads():
    settings = Settings.model_validate(tomllib.loads(switched_on()))
    assert settings.model_fields_set == set(Settings.model_fields)


def test_what_the_example_calls_a_default_is_one():
    def check(section, table):
        for key, value in table.items():
            field = reference.keys_of(section)[key]
            if inner := reference.section_in(field.annotation):
                by_name = field.default == {}
                several = value if isinstance(value, list) else [value]
                for each in value.values() if by_name else several:
                    check(inner, each)
            else:
                assert value == field.default, key

    check(Settings, tomllib.loads(re.sub(r"(?m)^.*  # example.*", "", switched_on())))


def test_the_reference_is_current():
    assert (ROOT / "docs" / "configuration.md").read_text() == reference.page(), "run `make docs`"


def test_every_setting_is_described():
    assert not re.findall(r"(?m)^None$|.*\| None\b.*", reference.page())


@pytest.mark.parametrize("page", sorted((ROOT / "docs").glob("*.md")), ids=lambda path: path.name)
def test_the_settings_that_a_page_shows_load(page):
    for block in re.findall(r"(?s)```toml\n(.*?)```", page.read_text()):
        given = tomllib.loads(block)
        if "project" not in given:  # a plug-in's pyproject.toml
            Settings.model_validate(given)
