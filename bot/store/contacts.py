"""Who we are waiting for, to recognise a colleague of theirs."""

from sqlalchemy import Text, bindparam, select

from bot.store.connections import connections
from bot.store.rotations import rotations
from bot.store.schema import Tx

_AWAITED = (
    select(connections.c.id, connections.c.contacts)
    .join(rotations, rotations.c.connection_id == connections.c.id)
    .where(rotations.c.closed_at.is_(None))
    .where(connections.c.contacts.op("LIKE")(bindparam("like", type_=Text)))
)


def at_domain(tx: Tx, domain: str) -> list[int]:
    """The connections with a rotation in progress and a contact at that domain."""
    ending = f"@{domain}"
    rows = tx.execute(_AWAITED, {"like": f"%{ending}%"})
    return [number for number, contacts in rows if any(one.endswith(ending) for one in contacts)]
