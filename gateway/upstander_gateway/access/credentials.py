"""Resolve an API key or a session cookie to its caller. The database stores only their hashes."""

import hashlib
import hmac
import secrets
import time
from typing import cast

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from upstander_core.db.database import Database
from upstander_core.db.tables import KeyRow, SignInRow
from upstander_gateway.access.caller import OWNER, Caller, Role

SESSION_COOKIE_NAME = "upstander_session"
# The lifetime is long so that an alert's link opens without a sign-in on a rarely used phone.
SESSION_TTL_S = 30 * 86400


def hash_secret(secret: str) -> str:
    """Return the SHA-256 of `secret`.

    Keys and cookies are long random tokens, so they need no salt and no slow password hash.
    """
    return hashlib.sha256(secret.encode()).hexdigest()


class CredentialStore:
    def __init__(self, database: Database, owner_key: str) -> None:
        self._database = database
        self._owner_key = owner_key

    def is_owner_key(self, key: str) -> bool:
        return hmac.compare_digest(key.encode(), self._owner_key.encode())

    def authenticate_key(self, key: str) -> Caller | None:
        if self.is_owner_key(key):
            return OWNER
        with self._database.begin_read() as session:
            return _find_caller(session, KeyRow.digest == hash_secret(key))

    def authenticate_cookie(self, cookie: str) -> Caller | None:
        with self._database.begin_read() as session:
            row = session.get(SignInRow, hash_secret(cookie))
            if row is None or row.expires_at < time.time():
                return None
            if row.key_id:
                return _find_caller(session, KeyRow.id == row.key_id)
        return OWNER if row.seal == self._compute_owner_hmac(cookie) else None

    def create_session(self, caller: Caller) -> str:
        """Store a session for `caller`, delete expired ones, and return the cookie value."""
        cookie, now = secrets.token_urlsafe(32), time.time()
        row = SignInRow(
            digest=hash_secret(cookie),
            key_id=caller.key_id,
            seal=None if caller.key_id else self._compute_owner_hmac(cookie),
            expires_at=now + SESSION_TTL_S,
        )
        with self._database.begin_write() as session:
            session.execute(delete(SignInRow).where(SignInRow.expires_at < now))
            session.add(row)
        return cookie

    def delete_session(self, cookie: str) -> None:
        with self._database.begin_write() as session:
            session.execute(delete(SignInRow).filter_by(digest=hash_secret(cookie)))

    def _compute_owner_hmac(self, cookie: str) -> str:
        """Bind a session to the owner key, so that changing the key invalidates the session.

        Without `cookie`, the stored HMAC reveals nothing about the owner key.
        """
        return hmac.new(cookie.encode(), self._owner_key.encode(), "sha256").hexdigest()


def _find_caller(session: Session, key_filter: ColumnElement[bool]) -> Caller | None:
    row = session.scalar(select(KeyRow).where(key_filter, KeyRow.revoked_at.is_(None)))
    return Caller(row.name, cast(Role, row.role), row.id) if row else None
