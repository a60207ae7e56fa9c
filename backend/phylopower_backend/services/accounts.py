"""Passwords, invitations, sessions and tokens."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from fastapi import HTTPException
from pydantic import ConfigDict
from sqlalchemy.exc import IntegrityError

from phylopower.errors import InputError
from phylopower.schema import Schema
from phylopower_backend.services.server import Server
from phylopower_store import accounts
from phylopower_store.database import Database
from phylopower_store.tables import User

SESSION_SECONDS = 14 * 86400
INVITATION_SECONDS = 7 * 86400
SHORTEST_PASSWORD = 10

_WINDOW_SECONDS = 900
_TRIES_BY_NAME = 10
_TRIES_BY_ADDRESS = 100
_USER_NAME = re.compile(r"[a-z0-9][a-z0-9._@+-]{0,99}")

_NO_INVITATION = (
    "This invitation is wrong, used or expired. If you have already chosen a password, log in. "
    "Otherwise ask this server's admin for a new link."
)

_hasher = PasswordHasher()
_hashing = threading.Semaphore(4)  # each hash takes 64 MB


class UserView(Schema):
    id: str
    name: str
    admin: bool
    disabled: bool
    invited: bool
    """No password has been chosen yet."""


class TokenView(Schema):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    created: datetime


def view(user: User) -> UserView:
    flags = {"admin": user.admin, "disabled": user.disabled, "invited": not user.password_hash}
    return UserView(id=user.id, name=user.name, **flags)


def users(server: Server) -> list[UserView]:
    return [view(user) for user in accounts.everyone(server.database)]


def tokens(server: Server, user: User) -> list[TokenView]:
    found = accounts.credentials(server.database, user.id, "token")
    return [TokenView.model_validate(token) for token in found]


def named(database: Database, name: str) -> User | None:
    return accounts.find(database, name=_folded(name))


def add_user(database: Database, name: str, *, admin: bool, password: str | None = None) -> User:
    with _new_user(name, admin) as user:
        user.password_hash = None if password is None else _hash(password)
        accounts.add(database, user)
    return user


def invite_new(
    database: Database, inviter: User, name: str, *, admin: bool, key: str | None
) -> tuple[User, str]:
    """A new user, and a secret with which they choose a password, once."""
    with _new_user(name, admin) as user:
        return accounts.add_invited(database, inviter.id, user, INVITATION_SECONDS, key)


def invite_again(database: Database, inviter: User, user: User, key: str | None) -> str:
    if user.disabled:
        raise HTTPException(409, f"'{user.name}' is disabled. Enable the account first.")
    return accounts.invite(database, inviter.id, user.id, INVITATION_SECONDS, key)


def invited(database: Database, secret: str) -> User:
    if user := accounts.holder(database, "invitation", secret):
        return user
    raise HTTPException(404, _NO_INVITATION)


def accept_invitation(database: Database, secret: str, password: str) -> User:
    user = invited(database, secret)
    user.password_hash = _hash(password)
    if not accounts.accept_invitation(database, user.id, secret, user.password_hash):
        raise HTTPException(404, _NO_INVITATION)
    accounts.forget_attempts(database, user.name)
    return user


def set_password(database: Database, user: User, password: str) -> None:
    """A reset, which ends the user's sessions, tokens and invitations."""
    accounts.reset_password(database, user.id, _hash(password))
    accounts.forget_attempts(database, user.name)


def change_password(database: Database, name: str, current: str, new: str, address: str) -> User:
    if (user := check_password(database, name, current, address)) is None:
        raise InputError("The current password is wrong.", "current")
    password_hash = _hash(new, "new")
    accounts.change_password(database, user, password_hash)
    user.password_hash = password_hash
    return user


def check_password(database: Database, name: str, password: str, address: str) -> User | None:
    """An unknown name takes as long, and is throttled in the same way, as a wrong password."""
    attempt = database, _folded(name), address, _WINDOW_SECONDS
    _throttle(*accounts.recent_attempts(*attempt), pending=1)
    _throttle(*accounts.count_attempt(*attempt), pending=0)
    user = named(database, name)
    try:
        with _hashing:
            _hasher.verify((user and user.password_hash) or _decoy(), password)
    except VerificationError:
        return None
    if user is None or user.password_hash is None or user.disabled:
        return None
    accounts.forget_attempts(database, user.name)
    return user


@contextmanager
def _new_user(name: str, admin: bool) -> Iterator[User]:
    """A user for the block to store."""
    if not _USER_NAME.fullmatch(_folded(name)):
        raise InputError(
            "A user name has up to 100 letters (a to z), digits and . _ @ + -, "
            "and starts with a letter or a digit.",
            "name",
        )
    try:
        yield User(name=_folded(name), admin=admin)
    except IntegrityError:
        raise InputError(f"There is already a user '{_folded(name)}'.", "name") from None


def _throttle(by_name: int, by_address: int, pending: int) -> None:
    if by_name + pending > _TRIES_BY_NAME or by_address + pending > _TRIES_BY_ADDRESS:
        message = f"Too many failed logins. Try again in {_WINDOW_SECONDS // 60} minutes."
        raise HTTPException(429, message, {"Retry-After": str(_WINDOW_SECONDS)})


def _folded(name: str) -> str:
    return name.strip().lower()


def _hash(password: str, field: str = "password") -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"A password needs at least {SHORTEST_PASSWORD} characters.", field)
    with _hashing:
        return _hasher.hash(password)


@cache
def _decoy() -> str:
    return _hasher.hash("")
