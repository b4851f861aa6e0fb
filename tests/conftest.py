"""Options and fixtures for every test."""

import os
from pathlib import Path

import pytest

# Set before numpy loads, and inherited by the servers that tests start: tests run side by side, a core each.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption(
        "--reference-data", type=Path, help="folder of public reference data sets (see docs/development.md)"
    )


@pytest.fixture(scope="session")
def reference_data(request):
    folder = request.config.getoption("--reference-data")
    if folder is None or not folder.is_dir():
        pytest.skip("no reference data: pass --reference-data=FOLDER")
    return folder.resolve()
