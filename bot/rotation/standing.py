"""Is a connection's key within policy, and how well is that known?"""

from datetime import datetime, timedelta
from enum import StrEnum

from bot.rotation.model import Basis, Connection, Protocol, Rotation
from bot.rotation.periods import day_of
from bot.rotation.policy import Policy


class Standing(StrEnum):
    PROVEN = "proven"
    VOUCHED = "vouched"
    DECLARED = "declared"  # Relève did not activate this key: only the table speaks for it.
    OVERDUE = "overdue"
    TOO_LONG = "too_long"  # Its date in the table is further off than the policy allows.
    BANNED = "banned"
    TEST = "test"

    @property
    def within_policy(self) -> bool:
        return self in (Standing.PROVEN, Standing.VOUCHED, Standing.DECLARED)


def standing_of(
    connection: Connection, made_by: Rotation | None, policy: Policy, now: datetime, *, banned: bool
) -> Standing:
    """`made_by` is the rotation that activated the key in use."""
    if connection.test or (made_by and made_by.activation is Basis.SIMULATED):
        return Standing.TEST
    if banned:
        return Standing.BANNED
    if connection.expires_on < now.date():
        return Standing.OVERDUE
    if made_by is None or made_by.activated_at is None or made_by.activation is Basis.TABLE:
        longest = timedelta(days=policy.key_lifetime_days + policy.start_days_before_expiry)
        too_far = (
            connection.protocol is Protocol.SFTP and connection.expires_on > now.date() + longest
        )
        return Standing.TOO_LONG if too_far else Standing.DECLARED
    # A date pushed back in the table does not make an old key young.
    if policy.new_expiry(made_by, day_of(made_by.activated_at, now)) < now.date():
        return Standing.TOO_LONG
    # A proven release also took a login with the new key: ours outbound, the partner's inbound.
    proven = Basis.PROVEN in (made_by.confirmation, made_by.release)
    return Standing.PROVEN if proven else Standing.VOUCHED
