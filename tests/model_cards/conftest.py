import shutil

import pytest
from hub_server import aimed_at, serve_hub


@pytest.fixture(autouse=True)
def hub(tmp_path_factory):
    """Every test here runs against the loopback Hub, whether it means to publish or not."""
    with serve_hub() as served, aimed_at(served.url, tmp_path_factory.mktemp("hub-home")):
        yield served


@pytest.fixture
def release(tiny_release, tmp_path):
    return shutil.copytree(tiny_release, tmp_path / "release")
