import dask
import pytest

from .setups import started


@pytest.fixture(scope="package")
def shared_client():
    with started() as client:
        yield client


@pytest.fixture
def client(shared_client):
    with shared_client.as_current(), dask.config.set(scheduler=shared_client):
        yield shared_client


@pytest.fixture
def local():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(params=["threads", "cluster"])
def anywhere(request):
    if request.param == "cluster":
        request.getfixturevalue("client")
        yield
    else:
        with dask.config.set(scheduler="threads"):
            yield
