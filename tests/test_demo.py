"""`releve demo`, and the search for secrets in everything that it writes or sends."""

import logging

import pytest

from bot import logs
from bot.demo.claude import ClaudeStandIn
from bot.demo.story import Story
from bot.demo.world import APPROVER_ADDRESS, local_world
from bot.faults import Refusal
from bot.keys.tokens import TOKEN
from bot.rotation.model import Language
from bot.store import keyring
from tests.desk import body
from tests.servers.airtable import Airtable


def test_the_story_ends_with_a_transfer_a_table_and_a_report(releve, tmp_path):
    *story, _, report = releve("demo", TMPDIR=str(tmp_path)).stdout.splitlines()
    table = {line.split("  ")[0]: line.split()[3] for line in story[-6:]}
    assert table == {
        "Acme Corp": "Activated",
        "Beta Solutions": "Activated",
        "Delta Partners": "Emailed",
        "Gamma Industries": "Confirmed",
        "Société Épsilon": "Escalated",
        "Zeta Payments": "Activated",
    }
    assert [str(path) for path in tmp_path.iterdir()] == [report.split()[-1]]


async def test_it_fails_when_an_outcome_does_not_happen(tmp_path, monkeypatch):
    async with local_world(tmp_path, Language.EN) as world:
        story = Story(world, lambda line, heading: None)
        monkeypatch.setattr(
            story.acme, "install", lambda: monkeypatch.setattr("bot.demo.world.PATIENCE", 1)
        )
        with pytest.raises(Refusal) as failure:
            await story.play()
    assert failure.value.facts == {"scene": "one_confirms"}


async def test_at_debug_level_no_secret_reaches_a_log_the_database_or_a_service(tmp_path, capfd):
    private_lines = set()

    def note_keys(work):
        for key in keyring.register(work.tx):
            if pair := keyring.pair(work.tx, work.vault, key.fingerprint):
                private_lines.add(pair.private.decode().splitlines()[4])

    with Airtable(rate_limited=False) as airtable:
        table = airtable.original(**{"Email contact": "email"})
        async with ClaudeStandIn() as claude:
            sections = {"claude": claude.settings, "airtable": airtable.settings}
            async with local_world(
                tmp_path, Language.FR, monitoring={"log_level": "debug"}, **sections
            ) as world:
                root, settings = logging.getLogger(), world.store.settings
                handlers, level = root.handlers[:], root.level
                logs.configure(settings)
                # The servers log what they are sent, and are not the product.
                for name in "pymap", "mail.log":
                    logging.getLogger(name).setLevel(logging.WARNING)
                try:
                    await Story(world, lambda line, heading: world.store.read(note_keys)).play()
                finally:
                    root.handlers, root.level = handlers, level
                stored = b"".join(
                    path.read_bytes() for path in settings.data_dir.glob("releve.db*")
                )

    outgoing = world.mail.outgoing
    tokens = {
        token for mail in outgoing.to(APPROVER_ADDRESS) for token in TOKEN.findall(body(mail))
    }
    passwords = [settings.telegram.token, settings.claude.api_key, settings.airtable.token]
    secrets = {
        *private_lines,
        *(secret.get_secret_value() for secret in (*passwords, settings.mail.imap.password)),
        (settings.data_dir / "master.key").read_text().strip(),
    }
    places = {
        "log": capfd.readouterr().err,
        "database": stored.decode("latin-1"),
        "Telegram": repr([*world.telegram.screens.values(), *world.telegram.unread.values()]),
        "Claude": repr(claude.requests),
        "Airtable": repr(table.rows),
        "mail to others": "".join(body(m) for m in outgoing.sent if m["To"] != APPROVER_ADDRESS),
    }
    assert len(tokens) == 4 and len(private_lines) >= 10
    assert '"level": "debug", "logger": "bot.' in places["log"]
    assert [place for place, text in places.items() if len(text) < 300] == []
    assert [place for place, text in places.items() for s in secrets | tokens if s in text] == []
    assert not any(secret in body(mail) for mail in outgoing.sent for secret in secrets)
