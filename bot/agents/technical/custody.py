"""Keys coming into our hands and leaving them."""

from typing import Any

from bot.agents import lifecycle, notices
from bot.faults import Refusal
from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.rotation import actions as do
from bot.rotation.effects import MakeKey
from bot.rotation.model import Basis, Case, Operation, Rotation, Status
from bot.rotation.people import Channel
from bot.rotation.rights import check_operator
from bot.store import connections, keyring, proposals, rotations
from bot.store.keyring import Origin
from bot.store.work import Work


def order_key(work: Work, rotation: Rotation) -> None:
    effect = MakeKey(rotation.id)
    work.queue(effect, key=f"key:{rotation.id}", connection=rotation.connection_id)


def key_made(work: Work, effect: MakeKey, pair: KeyPair) -> None:
    case = work.case_of(effect.rotation)
    if case is None or case.open is None or case.open.new_key:
        return
    public = pair.public
    keyring.add(work.tx, work.vault, pair, Origin.GENERATED, case.connection.id, work.now)
    rotations.change(work.tx, case.open, new_key=public.fingerprint)
    facts = {"algorithm": public.algorithm, "bits": public.bits}
    work.record("key_made", case.open, fingerprint=public.fingerprint, **facts)


def export(work: Work, case: Case, *, previous: bool = False) -> KeyPair:
    """The private key for the platform: an approved one, or the one to roll back to."""
    if work.actor.channel is not Channel.CLI:
        raise Refusal("refusal.export_channel")
    check_operator(work.actor, case, work.policy, work.now)
    connection, rotation = case.connection, case.open
    if previous:
        if rotation is None or rotation.operation is not Operation.ROLLBACK:
            raise Refusal("refusal.no_rollback", name=connection.name)
        fingerprint = rotation.old_key
    elif rotation and not rotation.activation:
        # Handing over the active key here would let someone install it for the new one.
        if not case.approved or rotation.stopped:
            raise Refusal("refusal.not_approved", name=connection.name)
        fingerprint = rotation.new_key
    else:
        fingerprint = connection.active_key
    key, pair = keyring.find(work.tx, fingerprint), keyring.pair(work.tx, work.vault, fingerprint)
    if key is None or pair is None or key.banned_at:
        raise Refusal("refusal.no_private_key", name=connection.name)
    work.record("key_exported", rotation or connection, fingerprint=fingerprint)
    return pair


def ask_adoption(work: Work, rotation: Rotation) -> None:
    rotations.change(work.tx, rotation, adoption_asked_at=work.now)
    restart = do.Restart(rotation.connection_id)
    notices.propose(work, "adoption", [restart], rotation, status=rotation.status)


def attach(work: Work, case: Case, key: KeyPair | PublicKey, *, current: bool = False) -> None:
    """Take in a key made before Relève: an adopted rotation's, or the one in use today."""
    check_operator(work.actor, case, work.policy, work.now)
    connection = case.connection
    if not connection.inbound and not isinstance(key, KeyPair):
        raise Refusal("refusal.needs_private_key", name=connection.name)
    public = key.public if isinstance(key, KeyPair) else key
    if keyring.find(work.tx, public.fingerprint):
        raise Refusal("refusal.key_known", fingerprint=public.fingerprint)
    kept = public if connection.inbound else key
    keyring.add(work.tx, work.vault, kept, Origin.IMPORTED, connection.id, work.now)
    (_attach_current if current else _attach_adopted)(work, case, public.fingerprint)


def _attach_current(work: Work, case: Case, fingerprint: str) -> None:
    rotation = case.open
    if rotation.old_key if rotation else case.connection.active_key:
        raise Refusal("refusal.current_key_known", name=case.connection.name)
    if rotation:
        rotations.change(work.tx, rotation, old_key=fingerprint)
    if not (rotation and rotation.activation):
        connections.change(work.tx, case.connection, active_key=fingerprint)
    work.record("key_imported", rotation or case.connection, fingerprint=fingerprint, current=True)


def _attach_adopted(work: Work, case: Case, fingerprint: str) -> None:
    rotation = lifecycle.in_progress(case)
    if not rotation.lacks_adopted_key:
        raise Refusal("refusal.not_adopted", name=case.connection.name)
    deadline = work.policy.deadline(case.connection.expires_on, work.today)
    rotation = rotations.change(
        work.tx,
        rotation,
        new_key=fingerprint,
        deadline=deadline,
        emailed_at=rotation.emailed_at or work.now,
        emailed_to=case.connection.recipients,
        chased_from=work.today,
        stage=0,
    )
    proposals.withdraw_for(work.tx, rotation.id, work.now)
    work.record("key_imported", rotation, fingerprint=fingerprint, current=False)
    # The table's "confirmed" named no key: whoever brings one vouches that it is that one.
    if case.connection.inbound or rotation.adopted_as is Status.CONFIRMED:
        lifecycle.confirm(work, rotation, Basis.VOUCHED, work.actor.name)
    lifecycle.involve(work, rotation)


def ask_to_ban(work: Work, fingerprint: str, sender: str) -> None:
    """For a connection's key that a private key file names, and does not prove to be."""
    key = keyring.find(work.tx, fingerprint)
    assert key and key.connection_id
    if not proposals.open_with_key(work.tx, unique := f"ban:{fingerprint}"):
        connection = connections.get(work.tx, key.connection_id)
        action = do.Ban(connection.id, fingerprint)
        facts: dict[str, Any] = {"sender": sender, "fingerprint": fingerprint}
        notices.propose(work, "leak.claimed", [action], connection, key=unique, **facts)


def ban(work: Work, public: PublicKey) -> None:
    """Its private half was sent to us. A flow that uses it is never cut: a person decides."""
    key = keyring.find(work.tx, public.fingerprint)
    if key and key.banned_at:
        return
    if key is None:
        keyring.add(work.tx, work.vault, public, Origin.LEAKED, None, work.now)
    keyring.change(work.tx, public.fingerprint, banned_at=work.now)
    if asked := proposals.open_with_key(work.tx, f"ban:{public.fingerprint}"):
        proposals.close(work.tx, asked.id, "withdrawn", None, work.now)
    case = work.case(key.connection_id) if key and key.connection_id else None
    work.record("key_banned", case.connection if case else None, fingerprint=public.fingerprint)
    if case is None:
        return
    if case.connection.active_key == public.fingerprint:
        rotate = do.Rotate(case.connection.id, compromised=True)
        notices.propose(work, "active_key_leaked", [rotate], case.connection)
    elif (rotation := case.open) and rotation.new_key == public.fingerprint:
        lifecycle.void_request(work, rotation)
        lifecycle.escalate(work, rotation, "key_leaked")
        if rotation.operation_by_hand or not rotation.operation:
            undone = {**lifecycle.NO_CONFIRMATION, **lifecycle.NO_OPERATION}
            rotations.change(work.tx, rotation, new_key=None, emailed_to=(), **undone)
            lifecycle.drop_key(work, rotation)
