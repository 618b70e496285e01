import pytest

from gramufen import metrics, pinned_files
from tests.servers import serve_responses


@pytest.fixture(scope="package", autouse=True)
def offline_training():
    """A corpus that a test lacks is never fetched from GitHub, and intervals are rough."""
    with (
        serve_responses(lambda *_: (404, {}, b"")) as address,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("GRAMUFEN_GITHUB", address)
        patch.setattr(pinned_files, "RETRY_COUNT", 0)
        patch.setattr(metrics, "RESAMPLE_COUNT", 20)
        yield
