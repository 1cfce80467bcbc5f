"""A spreadsheet sent to the bot."""

# ruff: noqa: F811

from bot.rotation import actions as do
from tests.telegram.conftest import APPROVER, OPERATOR, office, telegram  # noqa: F401

FILE = "Partner;Expiry;Contact;Status\nAcme;23/2/2027;new@acme.example;\nBêta;1/3/2027;;Waiting"


def send(office, text, user=OPERATOR):
    data = text.encode("cp1252")
    return office.answer_to(lambda: office.telegram.send_document(user, "t.csv", data), user)


def partners(office):
    cases = office.desk.store.read(lambda work: work.cases())
    return {case.connection.name: (case.connection.contacts, case.status) for case in cases}


async def test_a_file_is_previewed_then_imported_on_a_click_even_after_a_restart(office):
    preview = await send(office, FILE)
    assert "To add: 2" in preview.text
    assert partners(office) == {}
    await office.start()
    assert "Added: 2" in (await office.press(preview, "Import")).text
    assert partners(office) == {"Acme": (("new@acme.example",), "new"), "Bêta": ((), "waiting")}


async def test_a_click_covers_only_what_its_preview_showed(office):
    preview = await send(office, FILE)
    office.desk.act(do.Add({"partner": "Acme", "expires_on": "2027-02-23"}))
    again = await office.press(preview, "Import")
    assert "To add: 1; to change: 1" in again.text
    assert list(partners(office)) == ["Acme"]
    assert "Added: 1; changed: 1" in (await office.press(again, "Import")).text


async def test_bad_rows_and_a_sender_without_the_role_are_answered(office):
    answer = await send(office, "Partner;Expiry\n" + "".join(f"P{n};?\n" for n in range(60)))
    assert "Row 2, column “Expiry”" in answer.text
    assert "operator" in (await send(office, FILE, APPROVER)).text.lower()
    assert partners(office) == {}
