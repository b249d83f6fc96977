import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pmlb_folder():
    if not os.environ.get("SYMCLASS_PMLB"):
        pytest.skip("set SYMCLASS_PMLB to a folder in PMLB's layout")
    return Path(os.environ["SYMCLASS_PMLB"]).resolve()
