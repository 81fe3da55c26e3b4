"""`creates` and `max-duration` in a resume."""

import os
from functools import partial

import pytest

from rattish_runtime import running
from rattish_runtime.clock import Clock
from rattish_runtime.creations import MarkedCreations
from rattish_runtime.scheduler.ports import Observer
from tests.runtime.resume_rig import Rig, loop, step, workflow


class Maker(Observer):
    """The node `NAME` writes the current version to `NAME.out`, whether or not it then fails."""

    version = "first"

    def __init__(self, folder):
        self._folder = folder

    def attempt_started(self, run):
        if run.node.creates:
            (self._folder / f"{run.node.id}.out").write_text(self.version)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path / "project")
    rig.folder.mkdir()
    rig.maker = Maker(rig.folder)
    rig.observers = [rig.maker]
    return rig


def made(rig):
    return {file.name: file.read_text() for file in rig.folder.iterdir() if file != rig.file}


CHAIN = workflow(
    step("build", "creates: build.out", "retry-count: 1", "retry-delay: 1ms", "to: pack", word="built"),
    step("pack", "creates: pack.out"),
    output="node.build.output.text",
)


def test_redo_makes_a_path_again_and_so_do_its_followers(rig):
    rig.run(CHAIN)
    rig.maker.version = "second"
    assert rig.resume(redo=("build",)).outputs["answer"] == "built"
    assert made(rig) == {"build.out": "second", "pack.out": "second"}


def test_a_repeat_that_fails_leaves_the_old_file_and_is_taken_up_later(rig):
    rig.run(CHAIN)
    rig.maker.version = "second"
    assert rig.resume(redo=("build",), failing={"build"}).status == "fail"
    assert made(rig) == {"build.out": "first", "pack.out": "first"}
    rig.resume()
    assert made(rig) == {"build.out": "second", "pack.out": "second"}


def test_the_old_file_comes_back_in_any_run_after_a_repeat_was_killed(tmp_path):
    (tmp_path / "out").write_text("old")
    (tmp_path / "killed").mkdir()
    assert MarkedCreations(tmp_path, tmp_path / "killed").claim("out", anew=True) == "claimed"
    (tmp_path / "out").write_text("half")
    assert MarkedCreations(tmp_path, tmp_path / "next").claim("out") == "exists"
    assert (tmp_path / "out").read_text() == "old"
    assert not os.path.lexists(tmp_path / ".rattish-old-out")


def test_a_path_that_the_run_found_there_is_replaced_only_by_name(rig):
    rig.write("pack.out", "mine")
    rig.run(CHAIN)
    rig.resume(redo=("build",))
    assert made(rig)["pack.out"] == "mine"
    assert any("out of date. --redo pack makes it again" in sentence for sentence in rig.told)
    rig.resume(redo=("pack",))
    assert made(rig)["pack.out"] == "first"


def test_a_loop_with_creates_retries_only_its_failed_items(rig):
    each = loop("each", "type: count; count: 2", "creates: each.out", "tolerate: 1", "to: send")
    rig.run(workflow(each, step("send"), output="node.each.result.failures"), failing={"each[1]/send"})
    assert rig.resume(retry_failed=True).outputs["answer"] == []
    assert rig.effects == ["each[1]/send"]
    rig.resume(redo=("each",))
    assert rig.effects == ["each[0]/send", "each[1]/send"]


class TestMaxDuration:
    @pytest.fixture(autouse=True)
    def each_step_takes_a_minute(self, rig, monkeypatch):
        monkeypatch.setattr(Clock, "now", lambda _: 60.0 * len(rig.effects))

    def timed(self, *fields):
        each = loop("each", "type: count; count: 7", "max-duration: 5m", "to: send", *fields)
        return workflow(each, step("send"), output="node.each.result.iterations")

    def test_it_goes_on_counting(self, rig):
        rig.interrupt_at = "each[3]/send"
        rig.run(self.timed())
        assert rig.resume().outputs["answer"] == 5
        assert rig.effects == ["each[3]/send", "each[4]/send"]

    def test_items_that_had_begun_are_retried_though_the_time_is_up(self, rig):
        rig.run(self.timed(), failing={"each[1]/send", "each[4]/send"})
        assert rig.resume().outputs["answer"] == 5
        assert rig.effects == ["each[1]/send", "each[4]/send"]

    def test_a_loop_that_failed_for_lack_of_time_gets_it_again(self, rig):
        assert rig.run(self.timed("on-limit: fail")).status == "fail"
        assert rig.resume().outputs["answer"] == 7


@pytest.mark.parametrize(("redo", "paced"), [("last", 0), ("send", 4), ("each[2]/send", 1), ("first", 4)])
def test_a_loops_rate_holds_for_the_items_that_have_work_left(rig, monkeypatch, redo, paced):
    each = loop("each", "type: count; count: 4", "rate: 1/m", "to: fetch", "then: last")
    monkeypatch.setattr(running, "Clock", partial(Clock, skips_waits=True))
    rig.run(workflow(step("first", "to: each"), each, step("fetch", "to: send"), step("send"), step("last")))
    monkeypatch.setattr(running, "Clock", lambda: clock)
    clock = Clock(skips_waits=True)
    rig.resume(redo=(redo,))
    assert clock.now() // 60 == max(paced - 1, 0)
