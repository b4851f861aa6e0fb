"""The short form of benchmarks/lab/faults.py: one fault of each kind."""

import pytest

from benchmarks.lab.faults import run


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
