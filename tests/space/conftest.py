import pytest


@pytest.fixture(scope="session")
def content(tiny_model, sample_dataset):
    from halluspan.space.content import open_content
    from halluspan.space.settings import Place

    return open_content(Place(str(tiny_model)), Place(str(sample_dataset)))


@pytest.fixture(scope="session")
def space_url(content):
    """One server for every test here."""
    from halluspan.space.app import launch

    app = launch(content)
    yield app.local_url
    app.close(verbose=False)
