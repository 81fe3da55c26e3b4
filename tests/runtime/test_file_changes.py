from rattish_runtime.serving.changes import Changes
from rattish_runtime.serving.queue import FileState

A, B, C = FileState(1, 1, 1), FileState(2, 2, 2), FileState(3, 3, 3)


def events(changes, seen, now):
    changes.observe(seen, now)
    batches = changes.batches(now)
    for batch in batches:
        changes.accept(batch)
    return [batch.kinds for batch in batches]


def test_a_file_is_an_event_once_it_has_stopped_growing():
    changes = Changes({}, settle=2)

    assert [events(changes, {"f": FileState(now, now, 1)}, now) for now in range(10)] == [[]] * 10
    assert events(changes, {"f": FileState(9, 9, 1)}, 10) == []
    assert events(changes, {"f": FileState(9, 9, 1)}, 11) == [{"f": "created"}]
    assert events(changes, {"f": FileState(9, 9, 1)}, 20) == []


def test_the_four_kinds():
    changes = Changes({"edited": A, "gone": B, "old": C}, settle=2)
    seen = {"edited": A._replace(modified=5), "renamed": C, "new": FileState(4, 4, 4)}

    events(changes, seen, 0)

    assert events(changes, seen, 2) == [{"edited": "modified", "gone": "deleted", "new": "created", "renamed": "moved"}]
    assert changes.known == seen


def test_a_passing_file_is_no_event_but_one_that_comes_back_is():
    changes = Changes({"back": A}, settle=2)

    events(changes, {"temporary": B}, 0)
    events(changes, {"back": A}, 1)

    assert events(changes, {"back": A}, 3) == [{"back": "modified"}]


def test_a_file_that_keeps_growing_holds_the_others_back_only_for_a_while():
    changes = Changes({}, settle=2)

    found = [events(changes, {"done": A, "log": FileState(now, now, 9)}, now) for now in range(5)]

    assert found == [[], [], [], [], [{"done": "created"}]]


def test_a_large_burst_is_split():
    changes, seen = Changes({}, settle=1), {str(number): FileState(1, 1, number) for number in range(300)}

    events(changes, seen, 0)

    assert list(map(len, events(changes, seen, 1))) == [256, 44]
