"""Inbound: checking the public key that a partner offers, and taking it as theirs."""

from bot.agents import lifecycle
from bot.faults import Refusal
from bot.keys.public import PublicKey
from bot.rotation.model import Case, Rotation
from bot.store import connections, keyring, rotations
from bot.store.keyring import Origin
from bot.store.work import Work


def fault_of(work: Work, case: Case, public: PublicKey) -> str | None:
    """The code of a text that tells the partner why this key will not do."""
    if public.line in connections.host_keys(work.tx):
        return "offer.host_key"
    key = keyring.find(work.tx, public.fingerprint)
    if key is None:
        return None
    if key.banned_at:
        return "offer.banned"
    if key.origin is Origin.OFFERED:
        return None
    if key.connection_id != case.connection.id:
        return "offer.in_use_elsewhere"
    return "offer.current" if key.fingerprint == case.connection.active_key else "offer.used_before"


def note(work: Work, rotation: Rotation, public: PublicKey, sender: str) -> None:
    connection = rotation.connection_id
    if keyring.find(work.tx, public.fingerprint):
        keyring.change(work.tx, public.fingerprint, connection_id=connection, created_at=work.now)
    else:
        keyring.add(work.tx, work.vault, public, Origin.OFFERED, connection, work.now)
    facts = {"algorithm": public.algorithm, "bits": public.bits, "sender": sender}
    work.record("key_offered", rotation, fingerprint=public.fingerprint, **facts)


def waiting(work: Work, rotation: Rotation) -> list[str]:
    return [
        key.fingerprint
        for key in keyring.register(work.tx, rotation.connection_id)
        if key.origin is Origin.OFFERED
        and key.created_at >= rotation.opened_at
        and not key.banned_at
    ]


def take(work: Work, case: Case, rotation: Rotation, fingerprint: str | None) -> Rotation:
    """Make an offered key the rotation's. Its fingerprint must be given, never picked for us."""
    offered = waiting(work, rotation)
    if fingerprint not in offered or fingerprint is None:
        raise Refusal("refusal.which_key", name=case.connection.name, offered=offered)
    lifecycle.require_idle_target(case)
    lifecycle.void_request(work, rotation)
    if rotation.new_key:
        keyring.retire(work.tx, rotation.new_key, work.now)
    keyring.change(work.tx, fingerprint, origin=Origin.PARTNER)
    return rotations.change(work.tx, rotation, new_key=fingerprint, **lifecycle.NO_OPERATION)
