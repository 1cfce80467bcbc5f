"""The contacts of rotations in progress, to recognise a colleague or someone who imitates them."""

from sqlalchemy import Text, bindparam, select

from bot.store.connections import connections
from bot.store.rotations import rotations
from bot.store.schema import Tx

_AWAITED = (
    select(connections.c.id, connections.c.contacts)
    .join(rotations, rotations.c.connection_id == connections.c.id)
    .where(rotations.c.closed_at.is_(None))
)
_MENTIONS = _AWAITED.where(connections.c.contacts.op("LIKE")(bindparam("like", type_=Text)))


def addresses(tx: Tx) -> set[str]:
    return {address for row in tx.execute(_AWAITED) for address in row.contacts}


def at_domain(tx: Tx, domain: str) -> list[int]:
    """The connections that have a contact at that domain."""
    ending = f"@{domain}"
    rows = tx.execute(_MENTIONS, {"like": f"%{ending}%"})
    return [number for number, contacts in rows if any(one.endswith(ending) for one in contacts)]
