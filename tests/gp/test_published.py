import pytest

from benchmarks.gp.evidence import ionosphere_values, snelson_values
from benchmarks.gp.relevance import two_class_models


def test_snelson(reference_data):
    for name, found, known in snelson_values(reference_data):
        assert found == pytest.approx(known, abs=0.001), name


def test_ionosphere(reference_data):
    for name, found, known in ionosphere_values(reference_data):
        assert found == pytest.approx(known, abs=0.01), name


def test_length_scales_discard_inputs_that_say_nothing_of_the_class():
    shared, each = two_class_models()
    scales = each.hyper.kernel.scales
    assert each.log_evidence > shared.log_evidence
    assert scales[3:].min() > 3 * scales[:3].max()
