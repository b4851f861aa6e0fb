"""The short form of benchmarks/lab/faults.py: one fault of each kind."""

from contextlib import closing

import pytest

from benchmarks.lab.faults import run
from benchmarks.lab.robots import Robots


@pytest.mark.system
@pytest.mark.parametrize(("backend", "kinds"), [("sqlite", 5), ("postgresql", 6)])
def test_no_fault_loses_doubles_or_strands_a_trial(backend, kinds):
    outcome = run(backend, clients=8, trials=60 * kinds, faults=kinds, seed=1)
    assert len(outcome.faults) == kinds
    assert not any(outcome.damage.values()), outcome.damage
    assert outcome.evidence["Returns of fits to Ray"] == 2
    for felt in ("Ray workers killed", "Suggestions while Ray was down", "Full disks that failed a write"):
        assert outcome.evidence[felt] > 0, felt
    assert outcome.evidence["Cuts that lost answers"] == 1


def test_the_audit_notices_each_kind_of_damage(server, client, tmp_path):
    with closing(Robots(2, server.address, None, tmp_path, seed=0)) as robots:
        robots.allow(8)
        robots.wait_for(8)
    assert not any(robots.audit(client).values())

    study = client.study("robots-0")
    study.trials(state="completed")[0].correct(123.0)
    study.suggest()
    robots.suggested.append(robots.suggested[0])
    assert list(robots.audit(client).values()) == [1, 2, 1, 1]
