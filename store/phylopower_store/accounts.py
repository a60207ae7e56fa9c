"""Users, the secrets that stand for them, and their recent attempts to log in."""

import base64
import hmac
import secrets
import time
from typing import NamedTuple

from sqlalchemy import ColumnElement, case, delete, func, or_, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from phylopower.checksums import digest
from phylopower_store.database import Database, rows_changed
from phylopower_store.tables import (
    LOCAL_USER,
    Credential,
    LoginAttempt,
    Purpose,
    SigningKey,
    User,
    new_id,
)

# Secrets are derived from this, so that a repeated request can be given the same one. It is never
# stored, so the database alone still reveals none.
_PROCESS_KEY = secrets.token_bytes(32)


class RevokedError(Exception):
    """The user was disabled, or what they had shown was revoked, while their request was served."""


class KeyReusedError(Exception):
    """An idempotency key came again with a different request."""


class Issued(NamedTuple):
    credential: Credential
    secret: str


def find(database: Database, **equal: str) -> User | None:
    with database.reading() as session:
        return session.scalar(select(User).filter_by(**equal))


def everyone(database: Database) -> list[User]:
    with database.reading() as session:
        return list(session.scalars(select(User).where(User.id != LOCAL_USER).order_by(User.name)))


def add(database: Database, user: User) -> None:
    with database.writing() as session:
        session.add(user)


def set_admin(database: Database, user_id: str, admin: bool) -> None:
    with database.writing() as session:
        session.execute(update(User).filter_by(id=user_id).values(admin=admin))


def lock(session: Session, user_id: str) -> User:
    """Granting and ending a user's access both take this lock, so they never overlap."""
    return session.get_one(
        User, user_id, with_for_update={"key_share": True}, populate_existing=True
    )


def lock_enabled(session: Session, user_id: str) -> User:
    if (user := lock(session, user_id)).disabled:
        raise RevokedError
    return user


def reset_password(database: Database, user_id: str, password_hash: str) -> None:
    """Also ends the user's sessions, tokens and invitations."""
    with database.writing() as session:
        lock(session, user_id).password_hash = password_hash
        end(session, user_id, "session", "token", "invitation")


def accept_invitation(database: Database, user_id: str, secret: str, password_hash: str) -> bool:
    """Set the password if the invitation is still valid. Of two calls at once, one gets True."""
    with database.writing() as session:
        user = lock(session, user_id)
        if not _exists(session, "invitation", secret):
            return False
        user.password_hash = password_hash
        end(session, user_id, "session", "token", "invitation")
    return True


def change_password(database: Database, checked: User, password_hash: str) -> None:
    """For a user who gave the password in `checked`. Sessions and invitations end; tokens stay."""
    with database.writing() as session:
        _lock_unchanged(session, checked).password_hash = password_hash
        end(session, checked.id, "session", "invitation")


def begin_session(database: Database, checked: User, seconds: float) -> str:
    """The secret of a new session, for a user who gave the password in `checked`."""
    with database.writing() as session:
        _lock_unchanged(session, checked)
        return _add(session, new_id(), checked.id, "session", "", seconds).secret


def issue_token(
    database: Database,
    user_id: str,
    name: str,
    key: str | None = None,
    shown: tuple[Purpose, str] | None = None,
) -> Issued:
    """`shown` is the session or token that asks for it, which must not have ended meanwhile."""
    with database.writing() as session:
        lock_enabled(session, user_id)
        if shown and not _exists(session, *shown):
            raise RevokedError
        token_id = _id_for(user_id, "token", key)
        earlier = _issued_before(session, token_id, user_id, name)
        return earlier or _add(session, token_id, user_id, "token", name, None)


def invite(
    database: Database, admin_id: str, user_id: str, seconds: float, key: str | None = None
) -> str:
    """The secret of the user's only invitation.

    Their sessions and tokens end now, and not up to a week later when the link is used. An admin's
    own stay until then, or a lost answer would lock the admin out.
    """
    with database.writing() as session:
        lock_enabled(session, user_id)
        invitation_id = _id_for(admin_id, "invitation", key)
        if earlier := _issued_before(session, invitation_id, user_id, "reset"):
            return earlier.secret
        end(session, user_id, "invitation")
        if user_id != admin_id:
            end(session, user_id, "session", "token")
        return _add(session, invitation_id, user_id, "invitation", "reset", seconds).secret


def add_invited(
    database: Database, admin_id: str, new: User, seconds: float, key: str | None = None
) -> tuple[User, str]:
    """A new user and the secret of their invitation: both, or neither."""
    invitation_id = _id_for(admin_id, "invitation", key)
    name = "new admin" if new.admin else "new user"
    with database.writing() as session:
        lock_enabled(session, admin_id)
        user = session.scalar(select(User).filter_by(name=new.name)) or new
        if earlier := _issued_before(session, invitation_id, user.id, name):
            return user, earlier.secret
        session.add(new)
        session.flush()
        return new, _add(session, invitation_id, new.id, "invitation", name, seconds).secret


def holder(database: Database, purpose: Purpose, secret: str) -> User | None:
    query = select(User).join(Credential).where(*_valid(purpose, secret), ~User.disabled)
    with database.reading() as session:
        return session.scalar(query)


def end_session(database: Database, secret: str) -> None:
    with database.writing() as session:
        session.execute(delete(Credential).where(*_valid("session", secret)))


def credentials(database: Database, user_id: str, purpose: Purpose) -> list[Credential]:
    query = select(Credential).filter_by(user_id=user_id, purpose=purpose)
    with database.reading() as session:
        return list(session.scalars(query.order_by(Credential.created)))


def revoke(database: Database, user_id: str, **equal: str) -> bool:
    """Returns whether there was anything to revoke."""
    revoked = delete(Credential).filter_by(user_id=user_id, **equal)
    with database.writing() as session:
        lock(session, user_id)
        return rows_changed(session, revoked) > 0


def end(session: Session, user_id: str, *purposes: Purpose) -> None:
    """The user must be locked."""
    theirs = delete(Credential).filter_by(user_id=user_id)
    session.execute(theirs.where(Credential.purpose.in_(purposes)))


def count_attempt(database: Database, name: str, address: str, window: float) -> tuple[int, int]:
    """Record an attempt, before it is judged, so that guesses in parallel all count.

    Returns the attempts within the window under this name, and from this address.
    """
    with database.writing() as session:
        session.execute(delete(LoginAttempt).where(LoginAttempt.created < time.time() - window))
        session.add(LoginAttempt(name=name, address=address))
    return recent_attempts(database, name, address, window)


def recent_attempts(database: Database, name: str, address: str, window: float) -> tuple[int, int]:
    counts = select(
        func.count(case((LoginAttempt.name == name, 1))),
        func.count(case((LoginAttempt.address == address, 1))),
    ).where(LoginAttempt.created >= time.time() - window)
    with database.reading() as session:
        by_name, by_address = session.execute(counts).one()
    return by_name, by_address


def forget_attempts(database: Database, name: str) -> None:
    with database.writing() as session:
        session.execute(delete(LoginAttempt).filter_by(name=name))


def unexpired() -> ColumnElement[bool]:
    return or_(Credential.expires.is_(None), Credential.expires > time.time())


def forget_expired(database: Database) -> None:
    with database.writing() as session:
        session.execute(delete(Credential).where(Credential.expires < time.time()))


def signing_key(database: Database, purpose: str) -> str:
    with database.reading() as session:
        return session.get_one(SigningKey, purpose).secret


def _lock_unchanged(session: Session, checked: User) -> User:
    """Checking a password takes a while, during which it may be reset."""
    if (user := lock_enabled(session, checked.id)).password_hash != checked.password_hash:
        raise RevokedError
    return user


def _id_for(caller_id: str, purpose: Purpose, key: str | None) -> str:
    """An idempotency key decides a credential's id, by which a repeated request finds it."""
    return _hash(f"{caller_id} {purpose} {key}")[:16] if key else new_id()


def _add(
    session: Session,
    credential_id: str,
    user_id: str,
    purpose: Purpose,
    name: str,
    seconds: float | None,
) -> Issued:
    now = time.time()
    credential = Credential(
        id=credential_id,
        user_id=user_id,
        purpose=purpose,
        name=name,
        created=now,
        expires=seconds and now + seconds,
    )
    issued = _with_secret(credential)
    session.add(credential)
    try:
        session.flush()
    except IntegrityError:  # the same key came at the same moment for another user's invitation
        raise KeyReusedError from None
    return issued


def _issued_before(session: Session, credential_id: str, user_id: str, name: str) -> Issued | None:
    """The credential that the same request made before, unless it has expired."""
    if (credential := session.get(Credential, credential_id, with_for_update=True)) is None:
        return None
    if credential.expires is not None and credential.expires <= time.time():
        session.delete(credential)
        session.flush()
        return None
    if (credential.user_id, credential.name) != (user_id, name):
        raise KeyReusedError
    return _with_secret(credential)


def _with_secret(credential: Credential) -> Issued:
    """Derive the credential's secret, which stays the same until this process restarts.

    The time of creation goes into it, so that a reused key cannot bring back a revoked secret.
    """
    bits = hmac.digest(_PROCESS_KEY, f"{credential.id} {credential.created}".encode(), "sha256")
    secret = f"pp_{base64.urlsafe_b64encode(bits).decode().rstrip('=')}"
    credential.secret_hash = _hash(secret)
    return Issued(credential, secret)


def _exists(session: Session, purpose: Purpose, secret: str) -> bool:
    return session.scalar(select(Credential.id).where(*_valid(purpose, secret))) is not None


def _hash(secret: str) -> str:
    # A secret is 256 random bits, so a fast hash is enough.
    return digest(secret.encode(errors="replace"))


def _valid(purpose: Purpose, secret: str) -> tuple[ColumnElement[bool], ...]:
    return (
        Credential.purpose == purpose,
        Credential.secret_hash == _hash(secret),
        unexpired(),
    )
