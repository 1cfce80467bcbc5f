"""Who is served, in what order, and what survives a crash or an outage."""

import asyncio
import itertools
from datetime import timedelta

import pytest

from bot.handlers import answers, chats, turn
from bot.keys.private import generate
from bot.rotation.model import Algorithm
from bot.store import keyring, updates
from bot.views.message import Attachment, Button, Message
from tests.telegram.conftest import APPROVER, GROUP, OPERATOR, SECURITY, STRANGER


class Echo:
    """In the orchestrator's place. "slow" waits for `go`."""

    def __init__(self):
        self.go = asyncio.Event()
        self.heard = []

    async def chat(self, person, chat, text, *, key):
        self.heard.append((text, key))
        if text == "slow":
            await self.go.wait()
        if text == "ask":
            return Message("Which?", buttons=(Button("One", "slow"), Button("Two", "two")))
        if text == "crash":
            raise KeyError(text)
        if text == "long":
            lines = "\n".join(f"{n} 🔑 {'é' * 90}" for n in range(100))
            return Message("Long", lines, attachments=(Attachment("a.bin", "x/y", b"\xff\x00"),))
        return Message(f"echo {text}")


@pytest.fixture
async def echo(office):
    await office.start(echo := Echo())
    yield echo
    echo.go.set()


def texts(office, chat=OPERATOR):
    return [sent.text for sent in office.telegram.screens[chat].values()]


def stored(office):
    return b"".join(file.read_bytes() for file in office.desk.settings.data_dir.glob("releve.db*"))


async def test_a_stranger_learns_their_id_and_nothing_else(office, echo):
    office.desk.add()
    for words in ("/status Acme", "stranger's words", "/help") * 3:
        office.telegram.say(STRANGER, words)
    await office.settle()
    assert texts(office, STRANGER) == ["Your Telegram id is 99."] * 5
    assert str(STRANGER) not in office.telegram.menus
    assert echo.heard == [] and b"stranger's words" not in stored(office)


async def test_a_stranger_in_the_group_cannot_press(office):
    acme = office.desk.add()
    shown = await office.ask("/status acme", chat=GROUP)
    assert (await office.press(shown, "Rotate now", STRANGER)).text == "Your Telegram id is 99."
    assert office.desk.case(acme).latest is None


async def test_another_group_is_told_nothing_of_the_partners(office):
    office.desk.add()
    answer = await office.ask("/list", chat=-77)
    assert "group_id = -77" in answer.text and "Acme" not in answer.text


async def test_in_the_group_only_what_is_addressed_to_the_bot_is_read(office, echo):
    telegram = office.telegram
    for words in ("lunch?", "/status@other_bot"):
        telegram.say(OPERATOR, words, chat=GROUP)
    answer = await office.ask("@Releve_bot hello", chat=GROUP)
    telegram.say(APPROVER, "thanks", chat=GROUP, to=answer)
    await office.settle()
    assert texts(office, GROUP) == ["echo hello", "echo thanks"]


@pytest.mark.parametrize("announced", [True, False])
async def test_an_upgraded_group_is_followed_across_a_restart(office, echo, announced):
    telegram = office.telegram
    await office.settle()
    supergroup = telegram.upgrade_group(GROUP, by=OPERATOR if announced else None)
    if not announced:  # The notice expired while the daemon was stopped.
        await office.start()
        await telegram.until(lambda: str(supergroup) in telegram.menus)
    assert "No partner yet" in (await office.ask("/list", chat=supergroup)).text
    await office.start()
    assert "No partner yet" in (await office.ask("/list", chat=supergroup)).text
    assert sum(f"group_id = {supergroup}" in text for text in texts(office)) == 1


async def test_chats_run_side_by_side_each_in_order(office, echo, monkeypatch):
    monkeypatch.setattr(turn, "WORKING_AFTER", 0.02)
    telegram = office.telegram
    telegram.say(OPERATOR, "slow")
    telegram.say(OPERATOR, "second")
    telegram.say(APPROVER, "other")
    await telegram.next_message(APPROVER, "echo other")
    await telegram.until(lambda: texts(office))
    assert (texts(office), telegram.typing[OPERATOR] > 0) == (["Working on it…"], True)

    echo.go.set()
    await office.settle()
    assert texts(office) == ["echo slow", "echo second"]


async def test_commands_and_buttons_call_no_model(office, echo):
    office.desk.add()
    await office.press(await office.ask("/status acme"), "History")
    assert echo.heard == []


async def test_a_long_answer_is_split_whole_and_its_file_follows(office, echo):
    office.telegram.fail("sendMessage", 429, retry_after=1)
    await office.ask("long")
    *parts, file = office.telegram.screens[OPERATOR].values()
    assert len(parts) == 3
    assert "\n".join(part.text for part in parts) == (await echo.chat(0, 0, "long", key="")).text
    assert file.document == ("a.bin", b"\xff\x00")


async def test_a_pasted_secret_is_never_stored(office, echo):
    key = generate(Algorithm.ED25519).private.decode()
    await office.ask(f"here: {key} and {office.telegram.token}")
    assert any("I cut it out" in text for text in texts(office))
    for secret in (key.splitlines()[2], office.telegram.token):
        assert secret not in echo.heard[0][0] and secret.encode() not in stored(office)


@pytest.mark.parametrize("how", ["text", "caption", "edit", "file", "stranger"])
async def test_a_private_key_that_the_team_sends_is_banned(office, how):
    telegram, pair = office.telegram, generate(Algorithm.ED25519)
    key = pair.private.decode()
    edit = {"message_id": 1, "from": {"id": 1}, "chat": {"id": 1, "type": "private"}, "text": key}
    {
        "text": lambda: telegram.say(OPERATOR, key),
        "caption": lambda: telegram.post(OPERATOR, None, {"photo": [], "caption": key}),
        "edit": lambda: telegram.push("edited_message", edit),
        "file": lambda: telegram.send_document(OPERATOR, "id_ed25519", pair.private),
        "stranger": lambda: telegram.say(STRANGER, key),
    }[how]()
    await office.settle()
    known = office.desk.store.read(lambda work: keyring.find(work.tx, pair.public.fingerprint))
    assert key.splitlines()[2].encode() not in stored(office)
    if how == "stranger":  # A public key is enough to forge a private key's header.
        assert known is None and not texts(office, SECURITY)
    else:
        assert known.banned_at
        assert pair.public.fingerprint in texts(office, SECURITY)[0]
        assert any("delete the message" in text for text in texts(office))


async def test_what_cannot_be_read_still_gets_an_answer(office):
    telegram = office.telegram
    telegram.push("message", {"from": {"id": OPERATOR}, "chat": None})
    sticker = await office.answer_to(lambda: telegram.post(OPERATOR, None, {"hologram": {}}))
    assert "I read text" in sticker.text
    edit = {
        "message_id": 1,
        "from": {"id": 1},
        "chat": {"id": 1, "type": "private"},
        "text": "/scan",
    }
    assert "edited" in (await office.answer_to(lambda: telegram.push("edited_message", edit))).text
    assert "No partner is named" in (await office.ask("/status \ud83d\x00x")).text


async def test_a_message_that_crashes_is_parked_and_the_rest_go_on(office, echo):
    office.telegram.say(APPROVER, "crash")
    office.telegram.say(APPROVER, "next")
    await office.settle()
    assert "set aside" in texts(office, APPROVER)[0] and texts(office, APPROVER)[1] == "echo next"
    assert "A Telegram message from Approver met a fault" in texts(office)[0]


async def test_an_update_that_could_not_be_stored_is_not_confirmed(office, echo, monkeypatch):
    add_new, attempts = updates.add_new, itertools.count()

    def full_disk_once(*arguments):
        if not next(attempts):
            raise OSError("disk full")
        return add_new(*arguments)

    monkeypatch.setattr(updates, "add_new", full_disk_once)
    assert (await office.ask("hello")).text == "echo hello"


async def test_an_action_does_not_commit_without_its_answer(office, monkeypatch):
    office.desk.add()

    def fail(*_, **__):
        raise OSError("disk full")

    monkeypatch.setattr(answers, "keep", fail)
    assert "set aside" in (await office.ask("/note Acme once")).text
    assert office.desk.journal("note") == []


async def test_a_crash_before_the_answer_leaves_neither_repeats_nor_loses(office, monkeypatch):
    monkeypatch.setattr(chats, "_GRACE", 0)
    telegram = office.telegram
    office.desk.add()
    telegram.hang("sendMessage")
    telegram.say(OPERATOR, "/note Acme once")
    update = telegram.unconfirmed[-1]
    await telegram.until(lambda: telegram.calls["sendMessage"])
    await office.stop()
    telegram.unconfirmed.append(update)  # As if its confirmation had been lost too.
    await office.start()
    await office.settle()
    assert texts(office) == ["Acme: note: once"]
    assert len(office.desk.journal("note")) == 1


async def test_a_message_is_replayed_under_its_key_until_it_seems_to_kill(
    office, echo, monkeypatch
):
    monkeypatch.setattr(chats, "_GRACE", 0)
    monkeypatch.setattr(chats, "_MAX_RESTARTS", 3)
    telegram = office.telegram
    telegram.say(OPERATOR, "slow")
    telegram.say(OPERATOR, "behind")
    for tries in (1, 2, 3):
        await telegram.until(lambda tries=tries: len(echo.heard) == tries)
        await office.start(echo)
    await office.settle()
    assert len(set(echo.heard[:3])) == 1
    assert "set aside" in texts(office)[0] and texts(office)[1:] == ["echo behind"]


async def test_an_order_left_from_days_ago_is_not_carried_out(office, echo, monkeypatch):
    monkeypatch.setattr(chats, "_GRACE", 0)
    acme = office.desk.add()
    office.telegram.say(OPERATOR, "slow")
    office.telegram.say(OPERATOR, "/rotate Acme")
    await office.telegram.until(lambda: not office.telegram.unconfirmed)
    await office.stop()
    office.desk.clock.now += timedelta(days=2)
    await office.start(echo)
    await office.settle()
    assert ["has dropped it" in text for text in texts(office)] == [True, True]
    assert office.desk.case(acme).latest is None


async def test_one_reading_is_chosen_once_even_across_a_crash(office, echo, monkeypatch):
    monkeypatch.setattr(chats, "_GRACE", 0)
    question = await office.ask("ask")
    office.telegram.press(OPERATOR, question, "One")
    while len(echo.heard) < 2:
        await asyncio.sleep(0.005)
    await office.stop()
    echo.go.set()
    await office.start(echo)
    for label in ("One", "Two"):
        assert "used already" in (await office.press(question, label)).text
    assert texts(office)[1] == "echo slow"


async def test_update_ids_may_start_again_lower(office, echo):
    await office.ask("first")
    polls = office.telegram.calls["getUpdates"]
    await office.start(echo)
    await office.telegram.until(lambda: office.telegram.calls["getUpdates"] > polls)
    office.telegram.update_ids = itertools.count(7)
    assert (await office.ask("second")).text == "echo second"


async def test_answers_wait_out_an_outage_in_order(office, echo):
    office.telegram.fail("sendMessage", 502, times=2)
    office.telegram.say(OPERATOR, "one")
    office.telegram.say(OPERATOR, "two")
    await office.settle()
    assert texts(office) == ["echo one", "echo two"]
    assert len(echo.heard) == 2


async def test_a_conflict_alerts_once_by_mail_and_loses_nothing(office, echo):
    telegram = office.telegram
    telegram.fail("getUpdates", 409, times=5)
    await office.start(echo)
    assert (await office.ask("hello")).text == "echo hello"
    await office.settle()
    alerts = [m for m in office.desk.mails_to("operator@") if "409" in m.get_content()]
    assert len(alerts) == 1
