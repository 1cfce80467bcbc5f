"""The auditor's report."""

import html
import re
from datetime import timedelta

from bot.rotation import actions as do
from bot.views import report
from bot.views.message import texts_for
from tests.audit.team import HOSTILE, complete, populate
from tests.commands import run_on
from tests.desk import OPERATOR, refused


def page(desk):
    return desk.store.read(report.html, texts_for(desk.settings))[0].decode()


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def rows(markup, heading):
    section = re.search(rf"<h2[^>]*>{heading}</h2>(.*?)(<h2|$)", markup, re.DOTALL)[1]
    return [words(row) for row in re.findall(r"<tr>(.*?)</tr>", section, re.DOTALL)]


async def test_each_kind_of_key_is_counted_apart_and_a_rehearsal_nowhere(desk):
    acme = await populate(desk)
    markup = page(desk)
    assert "80% of keys are within policy (4 of 5)" in words(markup)
    assert "3 never seen by Relève" in words(markup)
    counts = [re.match(r"\D+\d+", row)[0] for row in rows(markup, "Keys in use")]
    assert counts == ["Proven 1", "Vouched for 1", "Declared 2", "Overdue 1", "Test row 1"]
    assert rows(markup, "Proven against vouched")[1:] == [
        "Proven by a login 1 – –",
        "Done by Relève on the platform – – –",
        "The partner’s word – – –",
        "Vouched for by an operator 1 2 1",
        "Not yet – – 1",
    ]
    assert "Start to activation, in all 2 3.0 d 4.0 d" in rows(markup, "Time to rotate")
    chart = words(re.search(r'<ol class="chart">(.*?)</ol>', markup, re.DOTALL)[1])
    assert chart.startswith("0 Jan 2027 1 Feb 0 Mar 0 Apr 0 May 0 Jun 1 Jul")

    late, held = rows(markup, "Outside policy or blocked")[1:]
    assert late.startswith("Late Logistics Overdue") and late.endswith(OPERATOR)
    assert held.startswith("Held Holdings Blocked") and held.endswith(OPERATOR)
    register = rows(markup, "Key register")
    assert desk.case(acme).connection.active_key in register[1]
    assert "Rehearsal" not in str(register) and "SIMULATED" in rows(markup, "Test rows")[1]

    assert HOSTILE in words(markup)
    assert not re.search(r'<(img|script|link)|href="[^#]|url\(|@import', markup)


async def test_a_date_in_the_table_makes_no_key_young_and_none_safe(desk):
    acme = await desk.confirmed()
    await complete(desk, acme)
    await desk.do(do.Set(acme, {"expires_on": "2029-01-01"}))
    desk.add("Far", days=2000)
    await desk.do(do.Rotate(desk.add("Leaked", days=400), compromised=True))
    desk.clock.now += timedelta(days=366)
    markup = page(desk)
    assert "(0 of 3)" in markup
    assert {"Over lifetime 2", "Compromised 1"} <= set(
        re.findall(r"\b[A-Z][a-z ]+ \d", " ".join(rows(markup, "Keys in use")))
    )


def test_the_command_writes_either_language_and_overwrites_only_a_page(desk, tmp_path):
    output = tmp_path / "report.html"
    for language, title in ("en", "Key register"), ("fr", "Registre des clés"):
        run_on(desk.settings, "report", "--output", output, "--language", language)
        assert title in output.read_text()
    table = output.rename(tmp_path / "partners.csv")
    with refused("file_exists"):
        run_on(desk.settings, "report", "--output", table)


async def test_the_security_officer_gets_it_monthly(desk):
    desk.add(days=300)
    await desk.wait(days=29)
    [mail] = [mail for mail in desk.mails_to("security@") if "Key report" in mail["Subject"]]
    [attachment] = mail.iter_attachments()
    assert attachment.get_filename() == "releve-2027-02-01.html"
    assert "Acme" in attachment.get_payload(decode=True).decode()
