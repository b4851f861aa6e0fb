"""Starting, restarting and sharing: what outlives a server, and what it refuses to start on."""

import socket
import sqlite3
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import grpc
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from sqlalchemy import event, text

import surefoot
from surefoot import Int, Result
from surefoot_service.server import Server, StartupError
from surefoot_service.store import Store, schema, tables
from surefoot_service.studies import owners
from tests.processes import Postgres, wait_until
from tests.service.support import bowl, cube, refused, scattered, tune


@contextmanager
def serving(database, timeout=10):
    with Server(database, port=0, ray="off") as server, surefoot.connect(server.address, timeout=timeout) as client:
        yield client


def test_health_and_reflection_answer(server):
    with grpc.insecure_channel(server.address) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service="surefoot.v1.Surefoot")
        )
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        reflection = ProtoReflectionDescriptorDatabase(channel)
        assert "surefoot.v1.Surefoot" in reflection.get_services()
        assert reflection.FindFileContainingSymbol("surefoot.v1.Trial").package == "surefoot.v1"


def test_many_clients_and_a_reader_lose_nothing(server, create):
    study = create(cube(2))
    finished = threading.Event()

    def work(number):
        with surefoot.connect(server.address, timeout=0, outbox=False) as client:
            return tune(client.study(study.name), bowl, 20, worker=f"dog-{number}")

    def watch():
        while not finished.wait(0.2):
            assert len(study.progress().trials) <= len(study.trials(order_by="value"))

    with ThreadPoolExecutor(33) as pool:
        watcher = pool.submit(watch)
        try:
            reported = [trial for trials in pool.map(work, range(32)) for trial in trials]
        finally:
            finished.set()
        watcher.result()
    assert {trial.id: trial.value for trial in study.trials()} == {trial.id: trial.value for trial in reported}
    assert len(reported) == study.refresh().counts.completed == 640


def test_a_killed_server_has_every_acknowledged_result_and_the_client_carries_on(serve, empty_database):
    process = serve(db=empty_database)
    acknowledged = {}
    with surefoot.connect(process.address, timeout=120) as client, ThreadPoolExecutor(1) as pool:
        study = client.create_study("walk", cube(3), maximize="reward", budget=30)

        def work():
            for trial in study.iterate(worker="dog-1"):
                trial.report(bowl(trial.params))
                acknowledged[trial.id] = trial.value

        working = pool.submit(work)
        wait_until(lambda: len(acknowledged) >= 5)
        process.kill()
        assert len(acknowledged) < 30
        process.start()
        working.result()
        assert {trial.id: trial.value for trial in study.trials()} == acknowledged
    assert len(acknowledged) == 30


def test_suggestions_depend_only_on_the_seed_and_the_results(empty_database):
    """Not on restarts or on who reads the models meanwhile."""
    earlier = scattered(cube(3), 70)

    def begin(client, name):
        study = client.create_study(name, cube(3), maximize="reward", seed=7)
        study.add(earlier[:60])
        return study

    def reward(params):
        return bowl(params) if params["x0"] > 0.25 else None

    with serving(empty_database) as client:
        steady, disturbed = begin(client, "steady"), begin(client, "disturbed")
        steady.add(earlier[60:])
        expected = [trial.params for trial in tune(steady, reward, 8)]
        for result in earlier[60:]:
            disturbed.best()
            disturbed.add(result)
        trials = tune(disturbed, reward, 3)
    with serving(empty_database) as client:
        trials += tune(client.study("disturbed"), reward, 5)
    assert [trial.params for trial in trials] == [pytest.approx(params, abs=1e-4) for params in expected]


def test_a_fit_outlives_its_server_but_not_a_correction(empty_database):
    with serving(empty_database) as client:
        study = client.create_study("walk", cube(2), maximize="reward")
        study.add(scattered(cube(2), 20))
        fitted = study.refit()
    with serving(empty_database) as client:
        study = client.study("walk")
        study.edit(budget=50)
        assert study.diagnostics().fit_time == fitted.fit_time
        study.trial(3).exclude()
        assert (study.diagnostics().fitted_runs, study.diagnostics().fitted_revision) == (19, study.refresh().revision)


def test_a_study_that_was_dropped_from_memory_carries_on(server, create, monkeypatch):
    dropped, recent = create(), create()
    tune(dropped, bowl, 3)
    best, owner = dropped.best(), server.owners.owner(dropped.id)
    monkeypatch.setattr(owners, "MEMORY_BYTES", 0)
    gone = weakref.ref(owner)
    del owner
    recent.trials()
    wait_until(lambda: gone() is None)
    assert dropped.best().mean == pytest.approx(best.mean)


def test_migrations_build_the_tables_that_the_code_uses(empty_database):
    with closing(Store(empty_database)) as store, store.reading() as db:
        context = MigrationContext.configure(db, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []


def test_a_database_from_a_newer_release_is_refused_untouched(empty_database):
    with closing(Store(empty_database, exclusive=False)) as store:
        with store.writing() as db:
            db.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '999'"))
            db.execute(text("DROP TABLE fits"))
        with pytest.raises(StartupError, match="newer release"):
            Server(empty_database, port=0, ray="off")
        with store.reading() as db:
            assert db.scalar(text(f"SELECT version_num FROM {schema.VERSION_TABLE}")) == "999"
            assert not db.dialect.has_table(db, "fits")


def test_what_cannot_be_started_gets_one_clear_line(tmp_path):
    def failure(database, port=0):
        with pytest.raises(StartupError) as raised:
            Server(str(database), port=port, ray="off")
        assert "\n" not in str(raised.value)
        return str(raised.value)

    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE studies (name)")
    before = (tmp_path / "other.db").read_bytes()
    assert "not a database" in failure(tmp_path / "notes.txt")
    assert "notes.txt" in failure(tmp_path / "notes.txt" / "below.db")
    assert "another program" in failure(tmp_path / "other.db")
    assert (tmp_path / "other.db").read_bytes() == before
    assert "memory" in failure("sqlite://")
    assert "'mysql'" in failure("mysql://localhost/lab")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "in use" in failure(tmp_path / "new.db", listener.getsockname()[1])
    with Server(str(tmp_path / "new.db"), port=0, ray="off"):
        (tmp_path / "link.db").symlink_to(tmp_path / "new.db")
        assert "another server" in failure(tmp_path / "link.db")


@pytest.mark.system
def test_a_database_that_cannot_be_reached_is_named_without_its_password(postgres_url):
    url = postgres_url.replace("@", ":hunter2@") + "_missing"
    with pytest.raises(StartupError, match="does not exist") as raised:
        Server(url, port=0, ray="off")
    assert "hunter2" not in str(raised.value)


def test_a_full_database_is_unavailable_and_recovers(tmp_path):
    pages = {"most": 2**30}
    with Server(str(tmp_path / "small.db"), port=0, ray="off") as server:
        with server.store.reading() as db:

            @event.listens_for(db.engine, "checkout")
            def limit(connection, *_):
                connection.execute(f"PRAGMA max_page_count = {pages['most']}")

        with surefoot.connect(server.address, timeout=0, outbox=False) as client:
            study = client.create_study("walk", cube(2), maximize="reward")
            trial = study.suggest()
            pages["most"] = 1
            with refused("full", error=surefoot.Unavailable, unchanged=study):
                trial.report(1.0, notes="n" * 60_000)
            pages["most"] = 2**30
            trial.report(1.0, notes="n" * 60_000)
            assert study.best().trial_id == trial.id


@pytest.mark.system
def test_a_database_outage_is_unavailable_and_recovers():
    with Postgres() as postgres, serving(postgres.create_database(), timeout=0) as client:
        study = client.create_study("walk", cube(2), maximize="reward")
        tune(study, bowl, 3)
        postgres.stop()
        with refused("database", error=surefoot.Unavailable):
            study.suggest()
        postgres.start()
        tune(study, bowl, 3)
        assert len(study.trials("completed")) == 6


@pytest.fixture
def two_clients(postgres_url):
    with ExitStack() as stack:
        yield [stack.enter_context(serving(postgres_url)) for _ in range(2)]


@pytest.mark.system
def test_two_servers_hand_out_no_trial_or_point_twice(two_clients):
    space = {"a": Int(0, 7), "b": Int(0, 7)}

    def work(number):
        study = two_clients[number % 2].create_study("grid", space, maximize="reward", noisy=False)
        trials = []
        for trial in study.iterate(worker=f"dog-{number}"):
            trial.report(bowl(trial.params))
            trials.append(trial)
        return trials

    with ThreadPoolExecutor(8) as pool:
        trials = [trial for each in pool.map(work, range(8)) for trial in each]
    assert sorted(trial.id for trial in trials) == list(range(1, 65))
    assert len({tuple(trial.params.values()) for trial in trials}) == 64


@pytest.mark.system
def test_two_servers_share_one_budget_and_one_queue(two_clients):
    studies = [client.create_study("walk", cube(2), maximize="reward", budget=12) for client in two_clients]
    queued = [{"x0": i / 10, "x1": 0.5} for i in range(6)]
    for params in queued:
        studies[0].queue(params)
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda number: studies[number % 2].suggest(), range(12)))
    assert [trial.params for trial in studies[1].trials()][:6] == queued
    for study in studies:
        with refused(error=surefoot.TryLater):
            study.suggest()


@pytest.mark.system
def test_each_server_sees_the_other_s_changes_at_once(two_clients):
    here, there = (client.create_study("walk", cube(1), maximize="reward") for client in two_clients)
    here.add([Result({"x0": 0.1}, 1.0, stderr=0.01), Result({"x0": 0.5}, 2.0, stderr=0.01)])
    assert here.best().trial_id == there.best().trial_id == 2
    there.trial(here.suggest().id).report(3.0, params={"x0": 0.9}, stderr=0.01)
    assert here.best().trial_id == 3
    there.trial(3).exclude()
    assert here.best().trial_id == 2
    there.edit(parameters={"x0": surefoot.Float(0, 0.2)})
    assert here.suggest().params["x0"] <= 0.2
    there.delete()
    with refused("deleted", error=surefoot.NotFound):
        here.best()
