"""Files as people and spreadsheets save them."""

import io
import zipfile
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from xlsxwriter import Workbook

from bot.faults import Refusal
from bot.rotation.model import Status
from bot.tables import files
from bot.views.message import texts_for
from tests.desk import make_settings

HEADER = "Partenaire,Email contact,Date expiration,Statut,Notes échange\n"
ROW = 'Société Œuvre,a@oeuvre.example,3/4/2027,Activé,"Reçu, à 5 €"\n'
VALUES = {
    "partner": "Société Œuvre",
    "contacts": ("a@oeuvre.example",),
    "expires_on": date(2027, 4, 3),
    "status": Status.ACTIVATED,
    "notes": "Reçu, à 5 €",
}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return make_settings(tmp_path_factory.mktemp("files"))


def read(text, settings):
    return files.read(text.encode() if isinstance(text, str) else text, settings).rows


def refusal(data, settings):
    with pytest.raises(Refusal) as raised:
        read(data, settings)
    return texts_for(settings).refusal(raised.value)


def workbook(*sheets):
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "default_date_format": "mm/dd/yy"}) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for place, line in cells.items():
                sheet.write_row(place, line)
    return content.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_every_usual_encoding_and_separator_reads_alike(settings, encoding, separator):
    text = HEADER.replace(",", separator) + ROW.replace(",", separator, 4)
    [row] = read(text.replace("\n", "\r\n").encode(encoding), settings)
    assert row.values == VALUES


@examples(max_examples=60, derandomize=True, deadline=None)
@given(name=st.text("aeéèêàçôùûîïëÉÇœ", min_size=1, max_size=12), spare=st.integers(0, 1))
def test_a_short_french_file_is_never_taken_for_another_encoding(settings, name, spare):
    text = f"Partenaire;Expiration\nS{name};1/2/2027" + "\n" * spare
    for encoding in ("cp1252", "utf-8", "utf-16"):
        assert read(text.encode(encoding), settings)[0].values["partner"] == f"S{name}"


@pytest.mark.parametrize(
    "text",
    [
        "Clés SFTP; état, au 4 janvier\n\n" + HEADER + "\n,,,,\n" + ROW + ",,,Nouveau,\n",
        "sep=,\n" + HEADER + ROW + HEADER,
        (HEADER + ROW).replace("\n", "\r"),
        '"Titre";"x"\n' + HEADER.upper().replace("É", "E") + ROW.replace(",", ", ", 4),
        "#,NOTES,status,Date d’expiration (JJ/MM/AAAA),Contact,E-mail,Partner name\n"
        '1,"Reçu, à 5 €",actif,3/4/2027,Accueil,A@Oeuvre.example,Socie\u0301té\u00a0Œuvre\u200b\n',
    ],
)
def test_titles_blank_rows_and_other_headings_change_nothing(settings, text):
    assert [row.values for row in read(text, settings)] == [VALUES]


@pytest.mark.parametrize(
    "cell",
    [
        *("3/4/2027", "03-04-27", "3.4.2027", "2027-04-03", "2027/4/3", "20270403", "46480"),
        *("03/04/2027 00:00", "3/4/2027 12:00am", "2027-04-02T22:00:00.000Z", "2027-04-03 9:30"),
        *("3 avril 2027", "3-avr.-27", "samedi 3 avril 2027", "3rd April 2027", "03APR2027"),
        *("April 3, 2027", "Saturday, April 3, 2027", "Apr 3rd 2027 4:00pm"),
    ],
)
def test_date_spellings(settings, cell):
    [row] = read(f"Partner;Expiry\nAcme;{cell}", settings)
    assert row.values["expires_on"] == date(2027, 4, 3)


@pytest.mark.parametrize(
    "cell", ["31/2/2027", "avril 2027", "3 jui 2027", "2027", "3/4/1027", "oui"]
)
def test_what_is_no_whole_date_is_a_fault(settings, cell):
    [row] = read(f"Partner;Expiry\nAcme;{cell}", settings)
    assert row.faults["expires_on"].code == "table.bad_date"


def test_a_column_proves_its_order_for_itself_and_for_those_that_prove_nothing(settings):
    first, _ = read("Partner,Expiry,Email sent\nA,3/4/2027,1/2/2027\nB,9/15/2027,\n", settings)
    assert first.values["expires_on"] == date(2027, 3, 4)
    assert first.values["emailed_on"] == date(2027, 1, 2)


def test_the_settings_can_put_the_month_first(tmp_path):
    settings = make_settings(tmp_path, table={"date_order": "month_first"})
    assert read("Partner,Expiry\nA,3/4/2027", settings)[0].values["expires_on"] == date(2027, 3, 4)


def test_a_column_that_mixes_both_orders_is_refused_by_row(settings):
    rows = read("Partner,Expiry\nA,15/9/2027\nB,9/16/2027\nC,17/9/2027\n", settings)
    assert [(f.row, f.code) for row in rows for f in row.faults.values()] == [
        (3, "table.mixed_dates")
    ]


@pytest.mark.parametrize(
    "cell",
    [
        "a@x.example; b@x.example;",
        "a@x.example,b@x.example",
        "a@x.example\nb@x.example",
        "a@x.example / B@X.example",
        "Équipe flux <a@x.example>, b@x.example",
        "a@x.example, Support, niveau 2 <b@x.example>",
        '""Flux, jour"" <a@x.example>; ""b@x.example"" <b@x.example>',
        "a@x.example <a@x.example>, mailto:b@x.example",
    ],
)
def test_several_contacts_in_a_cell(settings, cell):
    [row] = read(f'Partner,Expiry,Contacts\nAcme,1/2/2027,"{cell}"', settings)
    assert row.values["contacts"] == ("a@x.example", "b@x.example")


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(settings):
    cells = ["Société Œuvre", "a@oeuvre.example", datetime(2027, 4, 3), "Activé", "Reçu, à 5 €"]  # noqa: DTZ001
    table = {"B1": ["Clés"], "B3": [*HEADER.strip().split(","), "Compte"], "B5": [*cells, 1234]}
    [row] = read(workbook({"A1": ["Lisez-moi"]}, table), settings)
    assert (row.place, row.values) == (5, VALUES | {"account": "1234"})


def test_a_formula_error_in_a_workbook_is_not_an_empty_cell(settings):
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Partner", "Expiry", "Direction"])
        sheet.write_row("A2", ["Acme", "2027-04-03"])
        sheet.write_formula("C2", "=Gone!A1", None, "#REF!")
    [row] = read(content.getvalue(), settings)
    assert row.faults["direction"].code == "table.formula_error"


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b" \n", "empty"),
        (lambda: b"x" * (files.MAX_BYTES + 1), "larger than 10 MB"),
        (lambda: "Partner,Expiry\n" + "a,b\n" * 20_001, "more than 20000 rows"),
        (lambda: zipped({"xl/workbook.xml": bytes(files.MAX_UNPACKED + 1)}), "Unpacked"),
        (lambda: workbook({f"A{n}": ["x" * 30_000] * 100 for n in range(1, 20)}), "Unpacked"),
        (lambda: workbook({"A1": ["Partner"], "XFD1048576": ["x"]}), "past row 29999"),
        (lambda: workbook({"A1": ["Partner"]})[:-30], "damaged"),
        (lambda: zipped({"content.xml": "a document"}), "neither CSV"),
        (lambda: b"\xd0\xcf\x11\xe0 an old workbook", "neither CSV"),
        (lambda: "Partner,Fin\nAcme,1/2/2027", "the column “Expiry date”"),
        (lambda: "Partner,Expiry,expiry\n", "“Expiry” and “expiry” mean the same"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(settings, make, cause):
    assert cause in refusal(make(), settings)
