import pytest
from update_rig import Fleet

from edge_eyes.models.bundle import builtin_path, load_bundle


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


@pytest.fixture
def builtin_version():
    return load_bundle(builtin_path("cascade")).version


@pytest.fixture(autouse=True)
def skip_self_test(request, monkeypatch):
    """The self-test costs a process each time, so only tests that ask for `real_self_test` run it."""
    if "real_self_test" not in request.fixturenames:
        monkeypatch.setattr("edge_eyes.updates.selftest.self_test", lambda folder: None)


@pytest.fixture
def real_self_test():
    pass
