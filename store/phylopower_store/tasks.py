"""The queue as a worker sees it: claim a task, then hand in what came of it.

Every write names the claim's lease, so one that comes late or twice does nothing.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, case, delete, exists, insert, select, update
from sqlalchemy.orm import Session

from phylopower_store.analyses import ADVANCE, UNLEASED, end, lock, now, stop
from phylopower_store.database import Database, GoneError, Now, rows_changed
from phylopower_store.tables import (
    ACTIVE,
    COMPILING,
    AnalysisRow,
    OutputRow,
    PartRow,
    TaskRow,
    User,
    new_id,
)

PREVIEW_SECONDS = 1.0  # the least time between two previews

_LONGEST_PAUSE = 60.0  # between two previews
# Each claim puts its user's next turn back by the task's seconds. That delay is the user's debt.
_LEAST_TURN = 0.25  # the seconds that even the smallest task adds
_MOST_DEBT = 30.0  # so that using idle workers now costs a user little later
_FADE = 0.9  # the weight that earlier tasks keep in the pace, each time that one finishes
_LONGEST_WAIT = 60.0  # between two tasks of an analysis, if it is to count towards the pace
_LEEWAY = 1.0  # for comparing times that different transactions took from the clock


class Claim(NamedTuple):
    analysis_id: str
    stage: int
    position: int
    lease: str
    seconds: float
    payload: bytes | None
    taken: float  # on the claiming process's monotonic clock, which nobody can set

    def row(self) -> ColumnElement[bool]:
        return and_(
            TaskRow.analysis_id == self.analysis_id,
            TaskRow.stage == self.stage,
            TaskRow.position == self.position,
            TaskRow.lease == self.lease,
        )


class Batch(NamedTuple):
    """A row to be stored: finished if it has an output, else waiting with its payload."""

    seconds: float
    key: str | None = None
    payload: bytes | None = None
    output: bytes | None = None


@dataclass
class Staging:
    """The stages that one claim got through. Only the last may hold unfinished batches."""

    stages: list[list[Batch]] = field(default_factory=list)
    parts: Mapping[str, bytes] = field(default_factory=dict)
    label: str = ""
    has_preview: bool = False


def claim(database: Database, worker_id: str, build: str, lease_seconds: float) -> Claim | None:
    """The user who has had least work done lately goes first, with their smallest analysis."""
    waiting = and_(TaskRow.analysis_id == AnalysisRow.id, TaskRow.state == "queued")
    # A turn further off than any debt allows was set before the clock was put back.
    turn = case((User.next_turn > Now() + _MOST_DEBT + _LEEWAY, 0.0), else_=User.next_turn)
    fairest = (
        select(AnalysisRow.id)
        .join(User)
        .where(AnalysisRow.status.in_(ACTIVE), AnalysisRow.build == build, exists().where(waiting))
        .order_by(turn, AnalysisRow.seconds, AnalysisRow.created)
        .limit(1)
    )
    while True:
        with database.reading() as session:
            analysis_id = session.scalar(fairest)
        if analysis_id is None:
            return None
        with database.writing() as session:
            analysis = lock(session, analysis_id)
            if analysis and analysis.status in ACTIVE and analysis.build == build:
                first = select(TaskRow).filter_by(analysis_id=analysis_id, state="queued")
                if task := session.scalar(first.order_by(TaskRow.position).limit(1)):
                    return _lease(session, analysis, task, worker_id, lease_seconds)


def _lease(
    session: Session, analysis: AnalysisRow, task: TaskRow, worker_id: str, seconds: float
) -> Claim:
    owner = session.get_one(User, analysis.owner_id, with_for_update={"key_share": True})
    moment, lease = now(session), new_id()
    debt = _time_until(owner.next_turn, moment, _MOST_DEBT) + max(task.seconds, _LEAST_TURN)
    owner.next_turn = moment + min(debt, _MOST_DEBT)
    task.state, task.worker_id = "running", worker_id
    task.lease, task.lease_ends = lease, moment + seconds
    if analysis.status == "queued":
        analysis.status, analysis.progressed = "running", moment
        analysis.started = analysis.started or max(moment, analysis.created)
    return Claim(
        analysis.id, task.stage, task.position, lease, task.seconds, task.payload, time.monotonic()
    )


def _time_until(due: float, moment: float, longest: float) -> float:
    """0 if `due` has passed, or is so far off that the clock must have been put back since."""
    return due - moment if moment < due <= moment + longest + _LEEWAY else 0.0


@contextmanager
def _holding(database: Database, claim: Claim) -> Iterator[tuple[Session, AnalysisRow | None]]:
    """A transaction with the claim's analysis locked; or with None, if the lease is lost."""
    with database.writing() as session:
        analysis = lock(session, claim.analysis_id)
        held = session.scalar(select(TaskRow.position).where(claim.row()).with_for_update())
        yield session, None if held is None else analysis


def renew(database: Database, claim: Claim, lease_seconds: float) -> bool:
    renewal = update(TaskRow).where(claim.row()).values(lease_ends=Now() + lease_seconds)
    with database.writing() as session:
        return rows_changed(session, renewal) > 0


def note_compiling(database: Database, claim: Claim) -> None:
    """The mark stays on the analysis until one of its tasks is handed in."""
    with _holding(database, claim) as (_, analysis):
        if analysis is not None:
            analysis.label = COMPILING + analysis.label.removeprefix(COMPILING)


def complete(database: Database, claim: Claim, output: bytes) -> bool:
    """Store a batch's output. Returns whether this worker should now draw the preview."""
    with _holding(database, claim) as (session, analysis):
        if analysis is None:
            return False
        done = {"state": "done", "output": output, "payload": None} | UNLEASED
        session.execute(update(TaskRow).where(claim.row()).values(done))
        moment = now(session)
        analysis.seconds_done += claim.seconds
        _update_pace(analysis, claim, moment)
        analysis.label = analysis.label.removeprefix(COMPILING)
        left = exists().where(TaskRow.analysis_id == analysis.id, TaskRow.state.in_(ACTIVE))
        if not session.scalar(select(left)):
            _queue_advance(session, analysis)
            return False
        due = analysis.preview_due
        if due is None or _time_until(due, moment, _LONGEST_PAUSE):
            return False
        analysis.preview_due = moment + 30 * PREVIEW_SECONDS  # until this one is handed in
        return True


def _update_pace(analysis: AnalysisRow, claim: Claim, moment: float) -> None:
    """The time since the last task counts, unless it held compiling, a pause or a clock change."""
    gap, analysis.progressed = moment - analysis.progressed, moment
    is_plausible = 0 <= gap <= time.monotonic() - claim.taken + _LONGEST_WAIT
    if is_plausible and not analysis.label.startswith(COMPILING):
        analysis.recent_work = _FADE * analysis.recent_work + claim.seconds
        analysis.recent_wall = _FADE * analysis.recent_wall + gap


def _queue_advance(session: Session, analysis: AnalysisRow) -> None:
    analysis.stage += 1
    session.add(TaskRow(analysis_id=analysis.id, stage=analysis.stage, position=ADVANCE))


def stage(database: Database, claim: Claim, staging: Staging) -> None:
    """Swap the advancing task for the stages that it produced."""
    rows: list[dict[str, Any]] = [
        batch._asdict()
        | {"analysis_id": claim.analysis_id, "stage": number, "position": position}
        | {"state": "queued" if batch.output is None else "done"}
        for number, batches in enumerate(staging.stages, claim.stage)
        for position, batch in enumerate(batches)
    ]
    with _holding(database, claim) as (session, analysis):
        if analysis is None:
            return
        session.execute(delete(TaskRow).where(claim.row()))
        if rows:
            session.connection().execute(insert(TaskRow), rows)
        _swap_parts(session, analysis.id, staging.parts)
        waiting = [row["seconds"] for row in rows if row["state"] == "queued"]
        analysis.seconds_done += sum(row["seconds"] for row in rows if row["state"] == "done")
        analysis.seconds = max(analysis.seconds, analysis.seconds_done + sum(waiting))
        analysis.stage = claim.stage + len(staging.stages) - 1
        analysis.label = staging.label
        analysis.preview_due = 0.0 if staging.has_preview else None
        if claim.stage == 0:  # loading and compiling say nothing about the pace
            analysis.progressed = now(session)
        if not waiting:
            _queue_advance(session, analysis)


def _swap_parts(session: Session, analysis_id: str, parts: Mapping[str, bytes]) -> None:
    stored = set(session.scalars(select(PartRow.digest).filter_by(analysis_id=analysis_id)))
    for digest in stored - parts.keys():
        session.execute(delete(PartRow).filter_by(analysis_id=analysis_id, digest=digest))
    session.add_all(
        PartRow(analysis_id=analysis_id, digest=digest, content=parts[digest])
        for digest in parts.keys() - stored
    )


def finish(database: Database, claim: Claim, pieces: Mapping[str, bytes], verdict: str) -> None:
    with _holding(database, claim) as (session, analysis):
        if analysis is None:
            return
        session.execute(delete(TaskRow).filter_by(analysis_id=analysis.id, key=None))
        _swap_parts(session, analysis.id, {})
        session.add_all(
            OutputRow(analysis_id=analysis.id, name=name, content=content)
            for name, content in pieces.items()
        )
        end(session, analysis, "done")
        analysis.verdict = verdict
        analysis.label, analysis.preview = "", []


def fail(database: Database, claim: Claim, message: str, field: str | None = None) -> None:
    with _holding(database, claim) as (session, analysis):
        if analysis is not None:
            stop(session, analysis, "failed", message, field)


def store_preview(database: Database, claim: Claim, blocks: list[Any], pause: float) -> None:
    current = update(AnalysisRow).filter_by(
        id=claim.analysis_id, stage=claim.stage, status="running"
    )
    with database.writing() as session:
        due = Now() + min(max(pause, PREVIEW_SECONDS), _LONGEST_PAUSE)
        session.execute(current.values(preview=blocks, preview_due=due))


def part(database: Database, analysis_id: str, digest: str) -> bytes:
    query = select(PartRow.content).filter_by(analysis_id=analysis_id, digest=digest)
    with database.reading() as session:
        if (content := session.scalar(query)) is None:
            raise GoneError
        return content


def outputs(database: Database, analysis_id: str, stage: int) -> dict[int, bytes]:
    """The outputs of a stage's finished batches, by position and in order."""
    query = select(TaskRow.position, TaskRow.output).filter_by(analysis_id=analysis_id, stage=stage)
    with database.reading() as session:
        rows = session.execute(query.order_by(TaskRow.position))
        return {position: output for position, output in rows if output is not None}


def reusable(
    database: Database, analysis_id: str, build: str, keys: Sequence[str]
) -> dict[str | None, bytes | None]:
    """The outputs that another analysis of this build has for any of these keys."""
    query = (
        select(TaskRow.key, TaskRow.output)
        .join(AnalysisRow)
        .where(AnalysisRow.id == analysis_id, AnalysisRow.build == build, TaskRow.state == "done")
    )
    found: dict[str | None, bytes | None] = {}
    unasked = iter(keys)
    with database.reading() as session:
        while some := list(islice(unasked, 900)):  # SQLite before 3.32 takes 999 parameters
            found.update(session.execute(query.where(TaskRow.key.in_(some))).all())
    return found
