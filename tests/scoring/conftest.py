import pytest

from gateway.message import Reader
from gateway.scoring.starter import load_starter
from training.dataset import written_examples


@pytest.fixture(scope="session")
def starter():
    return load_starter()


@pytest.fixture(scope="session")
def guard():
    """The packaged samples that no model is trained on."""
    return [each for each in written_examples(Reader()) if each.side == "gate"]
