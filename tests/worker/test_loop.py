from types import SimpleNamespace

from sqlalchemy import exc, func, select

import phylopower
from phylopower_store import analyses, tasks, workers
from phylopower_store.tables import PartRow, TaskRow
from phylopower_worker.sweeper import Sweeper
from tests.processes import result_of, submit


def rows(database, table):
    with database.reading() as session:
        return session.scalar(select(func.count()).select_from(table))


def test_a_small_analysis_takes_one_claim(site):
    path = submit(site.api, kind="toy", cost=0.001)
    site.worker.step()
    assert site.api.get(path).json()["status"] == "done"
    assert rows(site.database, TaskRow) == 0


def test_tiny_tasks_share_rows_and_a_large_argument_is_stored_once(site):
    path = submit(site.api, kind="toy", seed=1, stages=1, replicates=512, cost=1 / 128)
    site.worker.step()
    assert site.api.get(path).json()["label"] == "Stage 0"
    assert rows(site.database, PartRow) == 1
    assert rows(site.database, TaskRow) == 1 + 4  # the empty stage, then four seconds
    site.worker.drain()
    expected = phylopower.run(kind="toy", seed=1, stages=1, replicates=512)
    assert result_of(site.api, path)["total"] == expected.total
    assert rows(site.database, PartRow) == 0


def test_compiling_is_shown_until_a_task_is_done_and_does_not_set_the_pace(site, toy, monkeypatch):
    path, seen = submit(site.api, kind="toy"), []

    def compile_a_kernel(_):
        site.worker.note_compiling()
        seen.append(site.api.get(path).json())

    site.worker.step()
    monkeypatch.setattr(toy, "time", SimpleNamespace(sleep=compile_a_kernel))
    site.worker.step()
    (during,), after = seen, site.api.get(path).json()
    assert during["label"].startswith("Compiling the code")
    assert during["seconds_left"] is None
    assert (after["label"], after["seconds_left"]) == ("Stage 0", 11)


def test_any_worker_can_take_over_at_any_point(site, toy):
    path = submit(site.api, kind="toy", seed=1)
    while site.new_worker().step():
        pass
    assert len(toy.CALLS) == 12
    assert result_of(site.api, path) == phylopower.run(kind="toy", seed=1).to_dict()


def test_a_finished_task_waits_out_an_outage(site, toy, monkeypatch):
    outages, complete = [exc.OperationalError("", (), OSError("down"))] * 2, tasks.complete

    def unreliable(*arguments):
        if outages:
            raise outages.pop()
        return complete(*arguments)

    monkeypatch.setattr(tasks, "complete", unreliable)
    site.server.settings.lease_seconds = 1
    path = submit(site.api, kind="toy")
    site.worker.drain()
    assert site.api.get(path).json()["status"] == "done"
    assert (len(toy.CALLS), outages) == (12, [])


def test_after_a_gap_the_sweeper_gives_workers_time_to_renew(site):
    site.server.sweeper.stop()
    analysis = submit(site.api, kind="toy").rpartition("/")[2]
    build, woken = analyses.get(site.database, analysis).build, []
    tasks.claim(site.database, "silent", build, -1)
    workers.report(site.database, "idle", build, 30)
    sweeper = Sweeper(site.database, 5, woken.append)
    for moment in (100, 105, 200, 205):
        sweeper.sweep(moment)
    assert woken == []
    sweeper.sweep(210)
    assert woken == [1]
