import gc
import logging
import os

import brian2
import pytest
from hypothesis import HealthCheck, settings

# pytest would otherwise format and keep every line of code that Brian2 generates.
logging.getLogger(brian2.__name__).setLevel(logging.WARNING)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.getbasetemp()
        if "PYTEST_XDIST_WORKER" in os.environ:
            folder = folder.parent  # which all workers of this run share
        patch.setenv("STRIOSOME_CACHE", str(folder / "kernels"))
        gc.freeze()  # stock Brian2 collects garbage before every run; spare it the imports
        yield
