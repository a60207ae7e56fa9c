"""What data sets and analyses have in common: an owner, a share link and an idempotency key."""

import json
import secrets
from collections.abc import Callable
from typing import Any

from fastapi import HTTPException
from sqlalchemy.exc import IntegrityError

from phylopower.checksums import digest
from phylopower_backend.services.server import Server
from phylopower_store import owned
from phylopower_store.accounts import KeyReusedError
from phylopower_store.database import GoneError
from phylopower_store.owned import Item
from phylopower_store.tables import DatasetRow, Owned, User


def get(server: Server, table: type[Item], user: User, item_id: str) -> Item:
    """Another user's item gives the same 404 as one that does not exist."""
    if item := owned.get(server.database, table, user.id, item_id):
        return item
    raise HTTPException(
        404, f"There is no such {'data set' if table is DatasetRow else 'analysis'}."
    )


def shared(server: Server, table: type[Item], share: str) -> Item:
    if item := owned.by_share(server.database, table, share):
        return item
    raise HTTPException(404, "This link is wrong, or it has been revoked.")


def share(server: Server, item: Owned) -> str:
    if (secret := owned.share(server.database, item, secrets.token_urlsafe(24))) is None:
        raise GoneError
    return secret


def unshare(server: Server, item: Owned) -> None:
    owned.change(server.database, item, share=None)


def create_once(
    server: Server,
    table: type[Item],
    user: User,
    key: str | None,
    request: Any,
    create: Callable[[dict[str, Any]], Item],
) -> Item:
    """A repeated key gives what its first request made. `create` gets the columns to fill in."""
    request_hash = key and digest(json.dumps(request, sort_keys=True).encode())

    def earlier() -> Item | None:
        item = owned.by_key(server.database, table, user.id, key) if key else None
        if item and item.request_hash != request_hash:
            raise KeyReusedError
        return item

    try:
        columns = {"owner_id": user.id, "idempotency_key": key, "request_hash": request_hash}
        return earlier() or create(columns)
    except IntegrityError:  # the same key came twice at once, or the data set was just deleted
        if item := earlier():
            return item
        raise GoneError from None
