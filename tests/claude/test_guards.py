import asyncio
from datetime import timedelta

import pytest

from bot.agents.orchestrator import guards
from bot.claude.checks import check
from bot.claude.client import Answer
from bot.demo.claude import API_KEY, Fail, Hang
from bot.keys.private import generate
from bot.keys.tokens import new_token
from bot.rotation.model import Algorithm
from bot.store import runs
from bot.views import runs as view
from bot.views.message import texts_for
from tests.claude.conftest import simple
from tests.desk import MONDAY, make_settings


async def test_no_key_token_or_secret_enters_a_prompt_or_the_log(team):
    number = await team.desk.emailed("Acme")
    pair, token = generate(Algorithm.ED25519), new_token(MONDAY)
    armoured = pair.private.decode()
    lines = armoured.strip().splitlines()[1:-1]
    pasted = {
        armoured: lines,
        "\n".join(lines): lines,
        pair.public.line: [pair.public.line.split()[1]],
        token: [token[-20:]],
        API_KEY: [API_KEY],
        "123456:test-token": ["test-token"],
        "7654321:AAH-other_bot-token_of-35-characters": ["other_bot"],
        "mot de passe : tournesol": ["tournesol"],
        "the password for Acme is Hunter2!": ["Hunter2"],
        "le mot de passe est coquelicot": ["coquelicot"],
        "sftp://bank:s3same@acme.example": ["s3same"],
    }
    for text in pasted:
        answer = await team.say(f"Why is Acme late? {text}")
        assert ("Claude did not get it" in answer) == (text != pair.public.line)
        await team.read(number, f"Here it is.\n{text}")
    everything = team.sent + repr(team.runs)
    assert [part for parts in pasted.values() for part in parts if part in everything] == []


@pytest.mark.parametrize(
    "text",
    [
        "The password is wrong, and the token has expired.",
        "Relance Acme_Prod_Payments_Sftp_Outbound_01 le 15/01/2027",
        "Write to transferts-de-fichiers-production@partenaire.example",
    ],
)
def test_ordinary_words_reach_the_model_whole(tmp_path, text):
    assert guards.for_prompt(make_settings(tmp_path), text) == text


@pytest.mark.parametrize(
    ("draft", "fit"),
    [
        ("Merci d’ajouter la clé avant le 15/01/2027, à côté de l’ancienne.", True),
        ("Please add it by 2027-01-15 20:00, i.e. before the freeze.\n\nRSA 4096 is fine.", True),
        ("Use ssh-ed25519 AAAAC3NzaC1lZDI1", False),
        ("Its fingerprint is SHA256:abcDEF", False),
        ("Get it at keys.example/new", False),
        ("Get it at keys\u200b．example", False),
        ("Write to desk＠else", False),
        ("Allow 203.0.113.7", False),
        ("Call +33 1 99 00 12 34", False),
    ],
)
def test_a_draft_points_nowhere(draft, fit):
    assert guards.fit_for_a_partner(draft) == fit


async def test_the_budget_is_checked_before_each_request_and_starts_again_at_midnight(team):
    await team.restart(daily_budget=0.01)  # Enough for the small model alone.
    assert "budget" in await team.say("Why is it late?")
    assert [(run.outcome, run.requests) for run in team.runs] == [("ok", 1), ("over_budget", 0)]
    elsewhere = runs.Run(at=MONDAY, trigger="replay", prompt="sort", version="1", model="m", cost=1)
    team.desk.store.write(lambda work: runs.add_all(work.tx, [elsewhere]))
    assert "budget" in await team.say("Hello")
    team.desk.clock.now += timedelta(hours=15)
    assert "budget" not in await team.say("Hello")


async def test_chats_side_by_side_cannot_overspend_together(team):
    await team.restart(daily_budget=0.002)  # Covers the worst case of one request.
    team.claude.script(Hang(0.3))
    person = team.desk.settings.people[0]
    await asyncio.gather(*(team.orchestrator.chat(person, n, "Hello", key="1") for n in range(3)))
    assert sorted(run.outcome for run in team.runs) == ["ok", "over_budget", "over_budget"]


@pytest.mark.parametrize("fault", [Hang(), Fail(429, {"retry-after": "3600"})])
async def test_the_deadline_holds_whatever_the_service_asks(team, fault, monkeypatch):
    monkeypatch.setattr("bot.claude.client.DEADLINE_SECONDS", 0.2)
    assert "did not answer in time" in await team.say("Hello", fault)


async def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(team):
    assert (await team.say("Hello", Fail(429), Fail(529), simple("Hi."))).startswith("Hi.")
    capped = Fail(429, code="enforced_spend_limit_reached")
    assert "enforced_spend_limit_reached" in await team.say("Hello", capped, capped, capped)
    await team.restart(base_url=team.claude.url + "/elsewhere")
    assert "HTTP 404" in await team.say("Hello")


async def test_the_prompt_is_cached_and_each_run_is_logged_until_purged(team):
    await team.say("Hello")
    await team.say("Hello")
    first, second = team.runs
    assert first.cached_tokens == 0 < second.cached_tokens and second.cost < first.cost
    assert '"message":"Hello"' in first.input and "end_turn" in first.output
    store = team.desk.store
    [mirrored] = store.read(lambda work: runs.after(work.tx, first.id))
    assert (mirrored.id, mirrored.input, mirrored.output) == (second.id, None, None)
    store.write(lambda work: runs.purge(work.tx, work.now + timedelta(seconds=1)))
    assert [(run.input, run.output, run.cost) for run in team.runs][1] == (None, None, second.cost)
    shown = store.read(view.cost, texts_for(store.settings)).text
    assert f"Claude today: ${first.cost + second.cost:.4f} of $2.00" in shown and "2 runs" in shown


def test_cached_tokens_are_priced_apart():
    answer = Answer("end_turn", [], 1000, 2000, 10_000, 500)
    assert answer.cost((2, 10)) == pytest.approx(0.002 + 0.005 + 0.002 + 0.005)


async def test_doctor_names_a_bad_key_and_a_model_near_its_end(tmp_path, claude):
    async def faults(**section):
        settings = make_settings(tmp_path, claude=claude.settings | section)
        return [texts_for(settings).refusal(fault) for fault in await check(settings)]

    assert await faults() == []
    assert "HTTP 401" in (await faults(api_key="another-key"))[0]
    claude.models["claude-sonnet-5-6"] = {
        "lifecycle": "deprecated",
        "retires_at": "2027-06-01T00:00:00Z",
    }
    unknown, ending = await faults(small_model="claude-haiku-3")
    assert "claude.small_model" in unknown and "1 June 2027" in ending
