import sys

import pytest
from hypothesis import settings

import hatmatrix as hm

pytest.register_assert_rewrite("oracle")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val):
    return repr(val) if type(val).__name__ == "Model" else None


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def bodyfat():
    return hm.dataset("bodyfat")


@pytest.fixture
def kutner(bodyfat):
    return hm.lm("Body_Fat ~ Triceps + Thigh + Midarm", bodyfat)
