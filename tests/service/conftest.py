"""Runs the service's tests on both databases."""

import uuid

import pytest

import surefoot

DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.system)]


def _new_database(request, tmp_path_factory):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").create_database()
    return str(tmp_path_factory.mktemp("database") / "surefoot.db")


@pytest.fixture(scope="module", params=DATABASES)
def database(request, tmp_path_factory):
    return _new_database(request, tmp_path_factory)


@pytest.fixture(params=DATABASES)
def empty_database(request, tmp_path_factory):
    """For a test that starts its own servers."""
    return _new_database(request, tmp_path_factory)


@pytest.fixture
def create(client):
    """Creates a study under a new name. By default it maximizes `reward` over x in 0..1."""

    def create(parameters=None, **keywords):
        if "minimize" not in keywords:
            keywords.setdefault("maximize", "reward")
        keywords.setdefault("seed", 0)
        return client.create_study(uuid.uuid4().hex, parameters or {"x": surefoot.Float(0, 1)}, **keywords)

    return create
