"""Login attempts on partners' servers, and the budget that keeps us from being locked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import takewhile

FREE_REFUSALS = 2
TRIES_A_DAY = 3


class Login(StrEnum):
    WORKS = "works"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    HOST_KEY_CHANGED = "host_key_changed"
    NO_COMMON_ALGORITHM = "no_common_algorithm"
    NO_SFTP = "no_sftp"  # The key was accepted, but no file could be transferred with it.
    NOT_TRIED = "not_tried"  # The budget is spent. Never stored.


class Cause(StrEnum):
    REPLY = "reply"
    OPERATOR = "operator"
    REMINDER = "reminder"
    CHECK = "check"


@dataclass(frozen=True, slots=True)
class Attempt:
    """What came of one login."""

    result: Login
    host_key: str | None = None  # The server's, as an OpenSSH line.
    detail: str = ""


@dataclass(frozen=True, slots=True)
class PastLogin:
    at: datetime
    result: Login


def may_try(history: Sequence[PastLogin], cause: Cause, now: datetime) -> bool:
    """`history` is one host and account's, newest first."""
    since_success = takewhile(lambda login: login.result is not Login.WORKS, history)
    refusals = [login for login in since_success if login.result is Login.REFUSED]
    if len(refusals) < FREE_REFUSALS:
        return True
    if cause not in (Cause.REPLY, Cause.OPERATOR):
        return False
    return sum(now - login.at < timedelta(days=1) for login in refusals) < TRIES_A_DAY
