"""How often a page is rendered, by a clock of the test's own."""

from surefoot_apps.dashboard.pacing import Pacer


def renderings(revision_at, cost, seconds=100, polling=True):
    """When a page that is asked for ten times a second gets rendered."""
    now, times = 0.0, []

    def render(etag):
        nonlocal now
        times.append(now)
        now += cost
        return etag

    pacer = Pacer(lambda: now)
    while now < seconds:
        pacer.get("/", revision_at(now), render, polling=polling)
        now += 0.1
    return times


def test_a_study_that_never_rests_costs_under_a_tenth_of_the_time():
    assert 9 <= len(renderings(lambda now: now, cost=0.5)) <= 20
    assert 80 <= len(renderings(lambda now: now, cost=0.01)) <= 100


def test_an_idle_study_is_looked_at_ever_less_often():
    assert 3 <= len(renderings(lambda now: 1, cost=0.01, seconds=3600)) <= 11


def test_a_change_after_a_lull_shows_at_once():
    assert any(60 <= time <= 60.2 for time in renderings(lambda now: now >= 60, cost=0.1))


def test_opening_a_page_never_shows_an_old_revision():
    assert len(renderings(lambda now: now, cost=0, seconds=0.95, polling=False)) == 10
