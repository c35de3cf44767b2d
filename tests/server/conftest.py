"""One Ray for all the tests that need one, and the two modes that the API's tests run in."""

import os
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec

import pytest

from engines.pool.cluster import connected
from tests import support
from tests.server.scripted import scripted_server


@pytest.fixture(scope="session")
def local_ray():
    """Yields `tests.server.scripted_pool`, which may be imported only once Ray's environment is set."""
    if not find_spec("ray"):
        pytest.skip("the cluster extra is not installed")
    with connected(None):
        from tests.server import scripted_pool

        yield scripted_pool


@pytest.fixture(scope="session")
def one_copy(local_ray):
    with local_ray.scripted_copies("one", 1) as copies:
        yield copies


@pytest.fixture(params=["process", "pool"])
def either_server(request):
    """`scripted_server`, with its engine in this process, then with it in a pool."""
    if request.param == "process":
        return scripted_server
    return partial(scripted_server, host=request.getfixturevalue("one_copy").host)


@pytest.fixture(scope="module", autouse=bool(os.environ.get("QUINTET_TEST_POOL")))
def real_models_in_a_pool(request):
    """With QUINTET_TEST_POOL set, the routes' tests get each real engine as a copy on Ray."""
    with ExitStack() as stack:
        if "routes" in request.path.parts:
            in_pool = partial(request.getfixturevalue("local_ray").pooled_ensemble, stack)
            stack.enter_context(pytest.MonkeyPatch.context()).setattr(support, "local_ensemble", in_pool)
        yield
