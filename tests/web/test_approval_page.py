import asyncio
import logging
import shutil
from datetime import timedelta

import pytest

from bot.keys.tokens import new_token
from bot.rotation import actions as do
from bot.rotation.model import Approval, Status
from bot.web import approval
from tests.desk import APPROVER, MONDAY, PEOPLE, make_settings


async def test_only_a_typed_answer_decides_and_the_first_one_wins(site, http, caplog):
    caplog.set_level(logging.DEBUG)
    acme = await site.confirmed()
    link, other = site.link(), site.link("security")
    shown = await http(link + ").")
    assert site.case(acme).latest.new_key in shown.page
    assert shown.headers["Referrer-Policy"] == "no-referrer"
    assert shown.headers["Cache-Control"] == "no-store"
    await http(link + "?answer=YES")
    await http(link, "HEAD")
    for form in {}, {"answer": ""}, {"answer": "on"}, {"answer": "yes if"}, {"approve": "yes"}:
        assert (await http(link, "POST", data=form)).status == 400
    assert (await http(link, "POST", data={"answer": "y" * 5000})).status == 413
    reader, writer = await asyncio.open_connection("127.0.0.1", site.settings.web.port)
    writer.write(f"GET {link} HTTP/9\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()
    assert site.case(acme).request.state is Approval.PENDING

    answers = [http(url, "POST", data={"answer": " Oui. "}) for url in (link, other, link)]
    assert sorted(answer.status for answer in await asyncio.gather(*answers)) == [200, 409, 409]
    [entry] = site.journal("approved")
    assert entry.channel == "web"
    assert f"Already approved by {entry.actor}" in (await http(link)).page
    assert link.rpartition("-")[2] not in caplog.text + shown.page


async def test_a_later_refusal_holds_a_key_that_is_not_activated(site, http):
    acme = await site.confirmed()
    await site.approve(acme)
    assert "type NO" in (await http(site.link("security"))).page
    await http(site.link("security"), "POST", data={"answer": "no"})
    assert site.case(acme).status is Status.ESCALATED
    assert "<form" not in (await http(site.link())).page


async def test_an_expired_or_void_link_says_so_and_decides_nothing(site, http):
    acme = await site.confirmed()
    link = site.link()
    site.clock.now += timedelta(days=7)
    assert "has expired" in (await http(link)).page
    assert (await http(link, "POST", data={"answer": "YES"})).status == 409
    await site.wait(minutes=1)
    link = site.link()
    await site.do(do.Set(acme, {"account": "other"}))
    assert "out of date" in (await http(link)).page
    assert (await http(link, "POST", data={"answer": "YES"})).status == 409
    assert site.journal("approved") == []


async def test_someone_who_is_no_longer_an_approver_sees_nothing(site, http):
    await site.confirmed()
    people = [one | {"roles": ["operator"]} if one["name"] == APPROVER else one for one in PEOPLE]
    site.store.settings = make_settings(site.folder, people=people)
    assert (await http(site.link(), "POST", data={"answer": "YES"})).status == 404


async def test_guesses_are_limited_for_each_client(site, http, monkeypatch):
    await site.confirmed()

    def guess(number):
        forwarded = {"X-Forwarded-For": f"10.0.0.{number}, 192.0.2.1"}
        return http(f"{site.url}/approve/{new_token(MONDAY)}", headers=forwarded)

    answers = await asyncio.gather(*map(guess, range(15)))
    assert sorted(answer.status for answer in answers) == [404] * 10 + [429] * 5
    assert (await http(site.link(), headers={"X-Forwarded-For": "192.0.2.1"})).status == 429
    assert {(await http(site.link())).status for _ in range(12)} == {200}
    monkeypatch.setattr(approval, "WINDOW_SECONDS", 0)
    assert "not known" in (await guess(0)).page


SCANNER = """() => {
    for (const box of document.querySelectorAll("input")) { box.checked = true; box.click(); }
    for (const button of document.querySelectorAll("button")) button.click();
    document.forms[0].requestSubmit();
    document.forms[0].submit();
}"""


async def test_in_chromium_a_scanner_decides_nothing_and_a_person_on_a_phone_does(site, tmp_path):
    playwright = pytest.importorskip("playwright.async_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    name = "<script>alert(1)</script> Caisse-régionale-de-crédit-mutuel-du-Sud-Ouest"
    acme = await site.confirmed(name, host="acme.example")
    async with playwright.async_playwright() as driver:
        # Whatever it might ask of the outside fails before any look-up.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = await driver.chromium.launch(executable_path=chromium, args=offline)
        page = await browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True)
        requests = []
        page.on("request", lambda request: requests.append(request))
        await page.goto(site.link())
        await page.screenshot(path=tmp_path / "card.png", full_page=True)
        assert name in await page.inner_text("dl")
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360

        async with page.expect_navigation():
            await page.evaluate(SCANNER)
        assert "Nothing was decided" in await page.get_by_role("status").inner_text()
        assert site.case(acme).request.state is Approval.PENDING

        await page.get_by_label("type YES").fill("Yes")
        async with page.expect_navigation():
            await page.get_by_role("button").click()
        assert await page.inner_text("h1") == "Approved"
        assert site.case(acme).request.decided_by == APPROVER
        assert [await request.header_value("referer") for request in requests] == [None] * 3
        await browser.close()
