"""An installation with five years behind it.

One connection lives through the five years for real; its rows are then copied for all the others,
since playing 25,000 rotations would take an hour.
"""

import asyncio
import random
import secrets
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from bot.keys.private import generate
from bot.rotation import actions as do
from bot.rotation.model import Algorithm
from bot.rotation.people import DAEMON
from bot.store import approvals, connections, journal, keyring, rotations
from bot.store.schema import columns_of
from tests.desk import MONDAY, SETTINGS_FILE, Desk

YEARS = 5
WORDS = "Crédit Banque Caisse Mutuelle Groupe Société Union Nord Atlantique Rhône Alpes Épargne"


async def _one_life(desk):
    desk.clock.now = datetime.now(MONDAY.tzinfo) - timedelta(days=307 * YEARS + 2)
    number = desk.add(host="sftp.acme.example", account="bank", days=0)
    for _ in range(YEARS):
        await desk.do(do.Rotate(number))
        await desk.wait(days=7)
        desk.install(number)
        await desk.reply(number)
        await desk.approve(number)
        for action in do.Done, do.Retire, do.Done:
            await desk.do(action(number))
        await desk.wait(hours=24 * 300)


def _copy(work, size):
    tx, chance = work.tx, random.Random(size)
    [model], life = connections.everyone(tx), rotations.history(tx)
    entries, requests = (
        journal.of_connection(tx, model.id),
        [approvals.live(tx, r.id) for r in life],
    )
    drafts = [
        replace(
            model,
            partner=f"{' '.join(chance.sample(WORDS.split(), 2))} {number}",
            contacts=(f"sftp@p{number}.example",),
            expires_on=work.today + timedelta(days=chance.randrange(-5, 365)),
            host=None,  # So that a scan tries no login.
        )
        for number in range(size - 1)
    ]
    connections.change(tx, model, host=None)
    for row in connections.add_all(tx, drafts):
        keys = {rotation.new_key: generate(Algorithm.ED25519).public for rotation in life}
        renamed = {old: key.fingerprint for old, key in keys.items()}
        own = [
            replace(
                rotation,
                connection_id=row.id,
                reference=f"RLV-{secrets.token_hex(6)}",
                old_key=renamed.get(rotation.old_key),
                new_key=renamed[rotation.new_key],
            )
            for rotation in life
        ]
        own = rotations.add_all(tx, own)
        ids = {old.id: new.id for old, new in zip(life, own, strict=True)}
        connections.change(tx, row, active_key=own[-1].new_key)
        key_rows = [
            {
                "fingerprint": key.fingerprint,
                "line": key.line,
                "origin": keyring.Origin.GENERATED,
                "connection_id": row.id,
                "created_at": rotation.opened_at,
                "activated_at": rotation.activated_at,
                "retired_at": None if rotation is own[-1] else rotation.retired_at,
            }
            for rotation, key in zip(own, keys.values(), strict=True)
        ]
        tx.execute(keyring.keys.insert(), key_rows)
        decided = (
            replace(one, rotation_id=ids[one.rotation_id], fingerprint=renamed[one.fingerprint])
            for one in requests
        )
        tx.execute(approvals.requests.insert(), [*map(columns_of, decided)])
        events = [journal.Event(e.event, row.id, ids.get(e.rotation_id), e.facts) for e in entries]
        journal.append(tx, events, DAEMON, work.now)


def build(folder, size):
    """Its data is in `folder / "data"`, and one of its partners is Acme."""
    desk = Desk(folder)
    asyncio.run(_one_life(desk))
    desk.clock.now = datetime.now(MONDAY.tzinfo)
    desk.store.write(_copy, size)
    desk.close()
    (folder / "releve.toml").write_text(SETTINGS_FILE)


if __name__ == "__main__":
    build(Path(sys.argv[1]), int(sys.argv[2]))
