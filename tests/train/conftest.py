from types import SimpleNamespace

import pytest

from haarware.train.settings import Settings
from haarware.train.training import train
from support.toy_objects import write_toy_set


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return write_toy_set(tmp_path_factory.mktemp("toy sét"))


@pytest.fixture(scope="session")
def trained(toy):
    settings = Settings(max_stumps=12, effort=0.02, network=False, seed=3)
    result = train(toy.labels, toy.backgrounds, settings, threads=2)
    return SimpleNamespace(settings=settings, result=result, cascade=result.cascade)
