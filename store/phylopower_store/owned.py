"""Queries that data sets and analyses share. Each one names an owner or a share secret."""

from typing import Any, TypeVar

from sqlalchemy import ColumnElement, func, select, update

from phylopower_store.accounts import RevokedError
from phylopower_store.database import Database
from phylopower_store.tables import AnalysisRow, DatasetRow, Owned, User

Item = TypeVar("Item", bound=Owned)


def _one(database: Database, table: type[Item], *where: ColumnElement[bool]) -> Item | None:
    with database.reading() as session:
        return session.scalar(select(table).where(*where))


def get(database: Database, table: type[Item], owner_id: str, item_id: str) -> Item | None:
    return _one(database, table, table.owner_id == owner_id, table.id == item_id)


def by_share(database: Database, table: type[Item], share: str) -> Item | None:
    return _one(database, table, table.share == share)


def by_key(database: Database, table: type[Item], owner_id: str, key: str) -> Item | None:
    return _one(database, table, table.owner_id == owner_id, table.idempotency_key == key)


def page(
    database: Database,
    table: type[Item],
    owner_id: str,
    *,
    search: str,
    limit: int,
    offset: int,
    **equal: str | None,
) -> tuple[list[Item], int]:
    """The newest items whose names hold every word of `search`, and how many there are in all."""
    where = [table.owner_id == owner_id]
    where += [table.name.icontains(word, autoescape=True) for word in search.split()]
    where += [getattr(table, key) == value for key, value in equal.items() if value is not None]
    newest = select(table).where(*where).order_by(table.created.desc(), table.id)
    with database.reading() as session:
        total = session.scalar(select(func.count()).select_from(table).where(*where))
        return list(session.scalars(newest.limit(limit).offset(offset))), total or 0


def change(database: Database, item: Owned, **values: Any) -> None:
    table = type(item)
    if values:
        with database.writing() as session:
            session.execute(update(table).where(table.id == item.id).values(values))
    for key, value in values.items():
        setattr(item, key, value)


def share(database: Database, item: Owned, secret: str) -> str | None:
    """The secret that the item has by now, or else the new one. None if the item is gone."""
    table = type(item)
    shared = update(table).filter_by(id=item.id).values(share=func.coalesce(table.share, secret))
    with database.writing() as session:
        # Disabling a user locks all their items. So either it has finished, and is seen below, or
        # it waits for this transaction and then removes the link.
        session.execute(shared)
        if session.get_one(User, item.owner_id).disabled:
            raise RevokedError
        return session.scalar(select(table.share).filter_by(id=item.id))


def hand_over(database: Database, giver_id: str, taker_id: str) -> None:
    with database.writing() as session:
        for table in (DatasetRow, AnalysisRow):
            given = update(table).where(table.owner_id == giver_id)
            session.execute(given.values(owner_id=taker_id, idempotency_key=None))
