"""`releve runs` and `releve replay`, in this process: importing anthropic anew takes seconds."""

import asyncio
import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from bot.agents.orchestrator import prompt, replay
from bot.cli.main import app
from bot.demo.claude import API_KEY, Fail
from bot.faults import Refusal
from bot.rotation.replies import Intent
from tests.claude.conftest import reading
from tests.desk import make_settings


@pytest.fixture
def run(team):
    settings = team.desk.folder / "releve.toml"
    settings.write_text(f"""
        language = "en"
        people = [{{ name = "Approver", email = "a@team.example", roles = ["approver"] }}]
        claude = {{ api_key = "{API_KEY}", base_url = "{team.claude.url}" }}
        mail.address = "mft@team.example"
        mail.imap.host = "127.0.0.1"
        mail.smtp.host = "127.0.0.1"
    """)

    async def run(*arguments):
        words = ["--config", *map(str, (settings, *arguments))]
        return (
            await asyncio.to_thread(CliRunner().invoke, app, words, catch_exceptions=False)
        ).stdout

    return run


@pytest.fixture
def cases(tmp_path):
    lines = [
        {"label": "installed", "text": "Done."},
        {"label": "problem|unsure", "text": "Sure, added…"},
    ]
    path = tmp_path / "cases.jsonl"
    path.write_text("\r\n".join(map(json.dumps, lines)) + "\r\n\r\n", encoding="utf-8-sig")
    return path


async def test_runs_lists_the_log_and_shows_one_run(team, run):
    await team.say("Hello there")
    assert "simple" in await run("runs") and "Hello there" in await run("runs", 1)
    assert json.loads(await run("runs", "--json"))["trigger"] == "chat"


async def test_replay_shows_the_decisions_that_differ_from_their_labels(run, cases):
    shown = await run("replay", "--cases", cases)
    assert "cases.jsonl:2, reply: problem|unsure (expected) → installed" in shown
    assert "Cases: 2. Decisions changed: 1." in shown


async def test_replay_compares_two_versions_of_a_prompt(team, run, cases, tmp_path):
    text = (prompt.SHIPPED / "reply.md").read_text().replace("Version: 1", "Version: 2")
    (tmp_path / "reply.md").write_text(text + "Doubt everything.", encoding="utf-8-sig")
    usual = team.claude.model
    team.claude.model = lambda request: (
        reading("unrelated", "", confidence=0.1)
        if "Doubt everything" in str(request)
        else usual(request)
    )
    lines = await run("replay", "--cases", cases, "--prompts", tmp_path, "--json")
    first = json.loads(lines.splitlines()[0])
    assert (first["before"], first["after"], first["changed"]) == ("installed", "unsure", True)
    assert (first["before_version"][:2], first["after_version"][:2]) == ("1.", "2.")


async def test_replaying_logged_runs_acts_on_nothing(team, run):
    await team.read(await team.desk.emailed("Acme"), "Done.")
    await team.say("Hold Acme")
    before = team.desk.journal()
    assert "Cases: 3. Decisions changed: 0." in await run("replay", "--runs", 10)
    assert team.desk.journal() == before


async def test_replay_stops_at_an_outage_and_at_a_bad_line(team, run, cases):
    team.claude.script(Fail(401))
    with pytest.raises(Refusal, match=r"claude\.down"):
        await run("replay", "--cases", cases)
    cases.write_text('\n{"text": "Done."}')
    with pytest.raises(Refusal) as refused:
        await run("replay", "--cases", cases)
    assert (refused.value.facts["line"], refused.value.facts["cause"]) == (
        2,
        "label: Field required",
    )


def test_the_shipped_cases_cover_every_intent_in_both_languages(tmp_path):
    cases = [
        c for c in replay.from_file(make_settings(tmp_path), replay.SHIPPED) if c.prompt == "reply"
    ]
    kinds = Counter((c.given["language"], c.expected.replace("|", " ").split()[0]) for c in cases)
    assert len(cases) >= 60
    assert set(kinds) == {
        (tongue, label) for tongue in ("fr", "en") for label in (*Intent, "unsure")
    }


def test_a_prompt_without_its_version_or_its_blocks_is_refused(tmp_path):
    with pytest.raises(Refusal, match="no_prompts"):
        prompt.load_all(tmp_path)
    good = (prompt.SHIPPED / "sort.md").read_text()
    for bad in (good.replace("Version: 1", ""), good.replace("# Rules", "Rules")):
        (tmp_path / "sort.md").write_text(bad)
        with pytest.raises(Refusal, match="bad_prompt"):
            prompt.load_all(tmp_path)
