"""What a fit is stored as: plain numbers, lists and dictionaries."""

from typing import Any

import numpy as np

from surefoot_engine import gp

Record = dict[str, Any]


def summary_record(summary: gp.Summary) -> list[Any]:
    return [np.asarray(part).tolist() for part in summary]


def summary_from(record: list[Any]) -> gp.Summary:
    z, weights, root, log_evidence = record
    return gp.Summary(np.array(z), np.array(weights), np.array(root), log_evidence)
