"""Finding the account of a study's changes, sudden or gradual, that its results bear out best."""

import numpy as np

from surefoot_engine import gp

from .archive import Account, Archive
from .witnesses import Falls, Readings, Witness

_MOST_CHANGES = 4
_ROUNDS = 10
_QUICK_ROUNDS = 2


def with_changes(archive: Archive, quick: bool) -> Archive:
    """Each metric, and then the falls, may add to the account. All but the latest few changes are merged into one."""
    count = len(archive.history)
    rows = np.union1d(gp.some_rows(count, 150), np.arange(count)[-150:])
    account, rounds = Account(), _QUICK_ROUNDS if quick else _ROUNDS
    for metric in range(len(archive.problem.signs)):
        account = _settled(account, Readings(archive, rows, metric), rounds)
    account = _settled(account, Falls(archive, rows), rounds)
    return archive.told(Account(account.changes[-_MOST_CHANGES:], account.wears))


def _settled(given: Account, witness: Witness, rounds: int) -> Account:
    """Amend an account for as long as that is worth it. What was `given` rests on other evidence, and stays."""

    def worth(each: Account) -> float:
        return witness.evidence(each) - witness.price * (len(each.changes) + each.wears)

    account = given
    for _ in range(rounds):
        # An earlier change than the latest few would only be merged again.
        amendments = witness.amendments(account, anywhere=len(account.changes) < _MOST_CHANGES)
        # A first guess can be made needless by a later one.
        retractions = [Account(account.changes), *map(account.without, account.changes)]
        rivals = sorted(each for each in {*amendments, *retractions} - {account} if each.includes(given))
        if not rivals or (best := max([account, *rivals], key=worth)) == account:
            break
        account = best
    return account
