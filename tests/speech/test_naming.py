"""The rules for names. The model's weighing is given, so that each rule is seen alone."""

import pytest

pytest.importorskip("numpy", reason="the speech extra is not installed")

from bot.speech.naming import phrases
from bot.speech.note import Transcript
from bot.speech.roster import Roster

TABLE = [
    *("Acme Corp", "Acme Group", "Beta Solutions", "Delta Solutions", "Gamma Industries"),
    *("Norvatek", "Norvatek France", "Dupond Fret", "Dupont Fret", "Studio 54", "BRT Services"),
    *("Vertigo SAS", "Clay", "Société Épsilon", "Transports Lemoine", "Alpha Solutions"),
]


def hear(text, table=TABLE, **odds):
    """`odds` gives the log-odds of a reading that holds that word; others are implausible."""

    def weigh(prompt, texts):
        return [0, *(next((v for k, v in odds.items() if k in t), -30) for t in texts[1:])]

    return Transcript(phrases=tuple(phrases(text, Roster(table), weigh)))


def offered(heard):
    return [set(phrase.partners) for phrase in heard.unsure]


@pytest.mark.parametrize(
    ("text", "odds", "written"),
    [
        ("Is ACME-corp all good?", {}, "Is Acme Corp all good?"),
        ("Relance gamme à industrie demain.", {}, "Relance Gamma Industries demain."),
        ("relance societe epsilon", {}, "relance Société Épsilon"),
        ("Relance de ta solution.", {"Beta": 2, "Delta": -3}, "Relance Beta Solutions."),
        ("Remind Norvitech today.", {"Norvatek today": 0}, "Remind Norvatek today."),
        ("Remind Norvatek France.", {}, "Remind Norvatek France."),
        ("Remind Vertigo.", {}, "Remind Vertigo SAS."),
        ("Relance Gamma demain.", {}, "Relance Gamma Industries demain."),
    ],
)
def test_a_sure_name_is_spelt_as_in_the_table(text, odds, written):
    heard = hear(text, **odds)
    assert (heard.text, heard.unsure) == (written, [])
    assert [name in written for name in heard.partners] == [True]


@pytest.mark.parametrize(
    ("text", "odds", "choices"),
    [
        (
            "Relance de ta solution.",
            {"Beta": 0, "Delta": -1},
            {"Beta Solutions", "Delta Solutions"},
        ),
        ("Relance Dupont Fret.", {"Dupont": 0, "Dupond": -1}, {"Dupond Fret", "Dupont Fret"}),
        ("Remind Acme.", {}, {"Acme Corp", "Acme Group"}),
        ("Remind Novartek.", {"Norvatek": -6}, {"Norvatek"}),
        ("Remind Studio 55.", {"Studio": 0}, {"Studio 54"}),
        ("Remind BRP Services.", {"BRT": 0}, {"BRT Services"}),
        ("Remind Vertigo Leasing.", {}, {"Vertigo SAS"}),
        ("Relance Gamma santé.", {}, {"Gamma Industries"}),
    ],
)
def test_close_names_and_strangers_are_asked_about_and_left_as_heard(text, odds, choices):
    heard = hear(text, **odds)
    assert (heard.text, heard.partners, offered(heard)) == (text, [], [choices])


@pytest.mark.parametrize("twins", [("Philea", "Filea"), ("Fontaine", "Fontenay")])
def test_names_that_differ_by_vowels_at_most_are_asked_about_however_they_are_weighed(twins):
    heard = hear(f"Relance {twins[0]}.", twins, **dict(zip(twins, (0, -9), strict=True)))
    assert offered(heard) == [set(twins)]


def test_a_name_is_not_taken_from_a_part_of_the_words():
    heard = hear("Relance metter la solution.", ["Meta Solutions", "Alpha Solutions"], Alpha=0)
    assert heard.partners == []


def test_a_near_match_never_swallows_the_day():
    assert hear("Relance transport demain.", Lemoine=5).text.endswith(" demain.")


@pytest.mark.parametrize("text", ["Quelle clé expire demain ?", "Remind Kappa Systems.", "..."])
def test_other_words_are_left_alone(text):
    heard = hear(text, Clay=0)
    assert (heard.text, heard.partners, heard.unsure) == (text, [], [])


def test_each_reading_settles_every_unsure_name():
    heard = hear("Remind Gamma Industries and Acme, not Studio 55.", Studio=0)
    assert heard.partners == ["Gamma Industries"]
    assert [text for _, text in heard.readings()] == [
        "Remind Gamma Industries and Acme Corp, not Studio 54.",
        "Remind Gamma Industries and Acme Group, not Studio 54.",
    ]


def test_one_of_five_thousand_numbered_names_is_found():
    table = [f"Depot {number}" for number in range(5000)]
    assert hear("Remind Depot 4217.", table, **{"4217": 0}).partners == ["Depot 4217"]
