"""What people read is in their language, and names a command that works where they read it."""

from typing import get_args

import pytest

from bot.locales.texts import catalogue, texts_in
from bot.rotation import actions as do
from bot.rotation import effects
from bot.rotation.model import Language
from tests.desk import OPERATOR, body


def kinds(union):
    return {kind for one in get_args(union) for kind in kinds(one)} or {
        getattr(union, "kind", None)
    }


def test_every_effect_and_every_action_that_can_wait_has_a_name():
    assert kinds(effects.Effect) - {None} == set(catalogue("effect"))
    immediate = {None, "accept", "reject", "decide", "done", "later", "archive", "unarchive"}
    assert kinds(do.Action) - immediate == set(catalogue("deferred"))


@pytest.mark.parametrize(("name", "elided"), [("Acme", "d’Acme"), ("Épi", "d’Épi"), ("B", "de B")])
def test_french_elides_before_a_vowel(name, elided):
    assert f"La clé {elided} est" in texts_in(Language.FR)("refusal.already_confirmed", name=name)


async def test_a_checklist_names_the_commands_of_its_channel(desk):
    await desk.approve(await desk.confirmed("Acme"))
    in_chat, by_mail = desk.told(OPERATOR)[-1], body(desk.mails_to("operator@team.example")[-1])
    assert "/done Acme" in in_chat and "/hold Acme" in in_chat
    assert by_mail.count("releve done Acme") == 1 and "Press" not in by_mail
