"""Metrics, health, and stopping in good order."""

import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

import surefoot
from surefoot_service.server import Server
from surefoot_service.studies.reports import Reports
from tests.lab.disk import small_disk
from tests.lab.support import new_study, run_trials
from tests.processes import Postgres, wait_until

SERVING, NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING


def monitored(db):
    return Server(str(db), port=0, ray="off", metrics=("127.0.0.1", 0))


def get(server, page):
    connection = http.client.HTTPConnection(urlsplit(server.metrics_url).netloc)
    connection.request("GET", page)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def scrape(server):
    families = text_string_to_metric_families(get(server, "/metrics")[1])
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


def channel_to(server):
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


def health(server):
    with channel_to(server) as channel:
        return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status


def test_metrics_count_calls_trials_and_the_age_of_models(tmp_path):
    with monitored(tmp_path / "lab.db") as server, surefoot.connect(server.address) as client:
        study = new_study(client, "secret-project")
        run_trials(study, 3)
        study.suggest().infeasible("fell")
        study.suggest()
        with pytest.raises(surefoot.NotFound):
            client.study("missing")

        wait_until(lambda: ("surefoot_model_age_seconds", study.id) in scrape(server))
        samples = scrape(server)
        assert "secret-project" not in get(server, "/metrics")[1]
    assert samples["surefoot_calls_total", "OK", "SuggestTrials"] == 5
    assert samples["surefoot_calls_total", "GetStudy", "NOT_FOUND"] == 1
    assert samples["surefoot_call_seconds_count", "ReportResult"] == 4
    states = ["running", "completed", "infeasible", "abandoned"]
    assert [samples["surefoot_trials", state] for state in states] == [1, 3, 1, 0]
    assert samples[("surefoot_studies",)] == samples[("surefoot_database_up",)] == 1


def test_a_drain_turns_health_off_and_lets_a_report_finish(tmp_path, monkeypatch):
    arrived, release, report = threading.Event(), threading.Event(), Reports.report

    def slow_report(self, request):
        arrived.set()
        release.wait(60)
        return report(self, request)

    monkeypatch.setattr(Reports, "report", slow_report)
    with monitored(tmp_path / "lab.db") as server, ThreadPoolExecutor() as threads:
        trial = new_study(surefoot.connect(server.address, timeout=0, outbox=False)).suggest()
        reported = threads.submit(trial.report, 0.5)
        assert arrived.wait(60)
        threads.submit(server.stop)
        wait_until(lambda: get(server, "/health")[0] == 503)
        release.set()
        reported.result()
    with monitored(tmp_path / "lab.db") as server, surefoot.connect(server.address) as client:
        assert client.study("bowl").trial(trial.id).value == 0.5


@pytest.mark.system
def test_health_follows_postgresql():
    with Postgres() as postgres, monitored(postgres.create_database()) as server:
        assert health(server) == SERVING
        postgres.stop()
        wait_until(lambda: health(server) == NOT_SERVING)
        assert get(server, "/health")[0] == 503
        assert scrape(server)[("surefoot_database_up",)] == 0
        postgres.start()
        wait_until(lambda: health(server) == SERVING)
        assert get(server, "/health")[0] == 200


@pytest.mark.system
def test_health_follows_a_full_disk():
    with small_disk(16) as disk, monitored(disk.folder / "lab.db") as server:
        study = new_study(surefoot.connect(server.address, timeout=0, outbox=False))
        disk.fill()
        with pytest.raises(surefoot.Unavailable, match="full"):
            run_trials(study, 100)
        wait_until(lambda: health(server) == NOT_SERVING)
        disk.free()
        wait_until(lambda: health(server) == SERVING)
        run_trials(study, 1)
