from surefoot_service.fitting.schedule import Lane


def test_a_lane_starts_no_more_than_its_slots():
    lane = Lane()
    for restart in range(3):
        lane.add("a", f"a{restart}")
    assert [lane.start(2) for _ in range(3)] == ["a0", "a1", None]
    lane.finish("a")
    assert [lane.start(2), lane.start(2)] == ["a2", None]


def test_a_newcomer_goes_before_the_remaining_restarts_of_a_running_study():
    lane = Lane()
    for restart in range(8):
        lane.add("huge", f"huge{restart}")
    lane.start(2), lane.start(2)
    lane.add("new", "new0")
    lane.finish("huge")
    assert lane.start(2) == "new0"


def test_studies_take_turns_on_one_slot():
    lane = Lane()
    for study in "aabbc":
        lane.add(study, study)
    order = ""
    while study := lane.start(1):
        order += study
        lane.finish(study)
    assert order == "abcab"
