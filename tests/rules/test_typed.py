"""Names, dates and fields as people type them."""

from datetime import date

import pytest

from bot.rotation import details, names, typed
from tests.desk import MONDAY, refused

TABLE = dict(
    enumerate(["Acme", "Acme Corp", "Société Épsilon", "Cœur & Cie", "Beta / eu", "Beta / us"])
)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ACME", "Acme"),
        ("societe  epsilon", "Société Épsilon"),
        ("Socie\u0301te\u0301", "Société Épsilon"),
        ("epsilon", "Société Épsilon"),
        ("coeur", "Cœur & Cie"),
        ("beta us", "Beta / us"),
    ],
)
def test_a_name_matches_whatever_its_case_or_accents(text, name):
    assert TABLE[names.pick(text, TABLE)] == name


@pytest.mark.parametrize(("text", "name"), [("s", "Société Épsilon"), ("eu", "Beta / eu")])
def test_a_few_letters_are_not_acted_on_even_if_they_fit_one_name(text, name):
    with refused("unknown_partner") as unknown:
        names.pick(text, {1: "Acme", 2: name})
    assert unknown.value.facts["names"] == [name]


def test_an_ambiguous_name_lists_the_candidates_and_a_wrong_one_the_nearest():
    with refused("ambiguous_partner") as ambiguous:
        names.pick("beta", TABLE)
    with refused("unknown_partner") as unknown:
        names.pick("Akme Corp", TABLE)
    assert ambiguous.value.facts["names"] == ["Beta / eu", "Beta / us"]
    assert unknown.value.facts["names"][0] == "Acme Corp"


@pytest.mark.parametrize(
    "text", ["2027-01-05", "5/1/2027", "05.01.2027", "Demain", "tomorrow", "+1"]
)
def test_a_day(text):
    assert typed.day(text, MONDAY.date()) == date(2027, 1, 5)


@pytest.mark.parametrize(
    "text",
    ["2027-01-05 09:00", "2027-01-05T09:00", "demain à 9h", "5/1/2027 9h00", "2027-01-05T08:00Z"],
)
def test_a_moment_is_in_the_teams_zone(text):
    assert typed.moment(text, MONDAY) == MONDAY.replace(day=5)


@pytest.mark.parametrize("text", ["2027-01-05", "31/2/2027 9:00", "demain 25h", "soon", ""])
def test_a_moment_is_never_guessed(text):
    with refused("bad_moment"):
        typed.moment(text, MONDAY)


def test_contacts_may_mix_bare_and_named_addresses():
    fields = typed.fields(
        {"contacts": "Flux EDI <EDI@acme.example>; ops@acme.example"}, MONDAY.date()
    )
    assert details.read(fields) == {"contacts": ("edi@acme.example", "ops@acme.example")}


@pytest.mark.parametrize(
    "fields",
    [
        {"contacts": ["a@acme.example\nBcc: b@acme.example"]},
        {"contacts": ["a..b@acme.example"]},
        {"account": "../root"},
        {"account": "-oProxyCommand"},
        {"host": "sftp://acme.example"},
        {"partner": " — "},
        {"port": 0.5},
        {"port": "0"},
    ],
)
def test_a_value_that_could_mean_something_else_is_refused(fields):
    with refused("bad_field"):
        details.read(fields)
