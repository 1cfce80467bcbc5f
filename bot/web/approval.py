"""The approval page.

Mail scanners open links, run scripts, tick boxes and submit forms. So a decision takes what none
of them does: typing YES or NO, as in a reply by mail.
"""

import time
from collections import Counter
from dataclasses import dataclass, field, replace

from aiohttp import web

from bot.agents.perform import perform
from bot.config import Person, is_loopback
from bot.faults import Refusal
from bot.keys.tokens import TOKEN
from bot.locales.texts import Texts
from bot.rotation.actions import Decide
from bot.rotation.model import Approval, Request
from bot.rotation.people import Channel, Role
from bot.store import approvals
from bot.store.database import Store
from bot.store.work import Work
from bot.views import approval as card
from bot.views.message import texts_for
from bot.views.page import render

GUESSES = 10  # For each client, in each window.
WINDOW_SECONDS = 60
_ANSWERS = {"yes": True, "oui": True, "no": False, "non": False}


@dataclass(frozen=True)
class Page:
    t: Texts
    status: int
    title: str
    notice: str = ""
    facts: list[tuple[str, str]] = field(default_factory=list)
    question: str = ""  # Without one, the page has no form.


class ApprovalPage:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._guesses: Counter[str] = Counter()
        self._since = time.monotonic()

    async def handle(self, request: web.Request) -> web.Response:
        page = await self._guarded(request)
        html = render("approval", page.t, page=page)
        response = web.Response(
            status=page.status, body=html, content_type="text/html", charset="utf-8"
        )
        if page.status == 429:
            response.headers["Retry-After"] = str(WINDOW_SECONDS)
        return response

    async def _guarded(self, request: web.Request) -> Page:
        t, client = texts_for(self._store.settings), _client(request)
        if time.monotonic() - self._since > WINDOW_SECONDS:
            self._guesses, self._since = Counter(), time.monotonic()
        guesses = self._guesses
        if guesses[client] >= GUESSES:
            return Page(t, 429, t("web.too_many"), t("web.too_many_remedy"))
        guesses[client] += 1  # Before the look-up, or parallel guesses would all get through.
        token = TOKEN.match(request.match_info["token"])  # Mail readers append punctuation.
        found = await self._store.look(_holder, token[0]) if token else None
        if not found:
            return Page(t, 404, t("web.unknown"), t("web.unknown_remedy"))
        guesses[client] -= 1
        if request.method != "POST":
            return await self._store.look(_shown, *found)
        return await self._answer(*found, str((await request.post()).get("answer", "")))

    async def _answer(self, number: int, person: Person, typed: str) -> Page:
        approve = _ANSWERS.get(typed.strip().rstrip(".! ").casefold())
        if approve is None:
            page = await self._store.look(_shown, number, person)
            return replace(page, status=400, notice=page.t("web.unclear")) if page.facts else page
        try:
            await self._store.run(perform, Decide(number, approve), person.acting(Channel.WEB))
        except Refusal as refusal:
            t = texts_for(self._store.settings, person)
            return Page(t, 409, t("web.not_taken"), t.refusal(refusal))
        t, state = texts_for(self._store.settings, person), "approved" if approve else "refused"
        return Page(t, 200, t(f"web.{state}"), t(f"web.{state}_next"))


def _client(request: web.Request) -> str:
    """Behind a reverse proxy on this host, the address that it saw; the others can be forged."""
    peer = request.remote or ""
    forwarded = ",".join(request.headers.getall("X-Forwarded-For", ())).rpartition(",")[2].strip()
    return forwarded if forwarded and is_loopback(peer) else peer


def _holder(work: Work, token: str) -> tuple[int, Person] | None:
    holder = approvals.holder_of(work.tx, token)
    person = work.settings.person(holder.person) if holder else None
    return (holder.request, person) if holder and person and Role.APPROVER in person.roles else None


def _shown(work: Work, number: int, person: Person) -> Page:
    t, request = texts_for(work.settings, person), approvals.get(work.tx, number)
    assert request
    if request.state is not Approval.PENDING:
        return _decided(work, t, request)
    if work.now >= request.expires_at:
        return Page(t, 410, t("web.expired"), t("refusal.request_expired"))
    if (case := card.pending(work, number)) is None:
        return Page(t, 410, t("web.void"), t("refusal.request_void"))
    facts = card.facts(work, t, case, request)
    return Page(t, 200, card.title(t, case), "", facts, t("web.question", name=person.name))


def _decided(work: Work, t: Texts, request: Request) -> Page:
    decision = {"state": request.state, "by": request.decided_by, "at": request.decided_at}
    case = work.case_of(request.rotation_id)
    standing = case and case.approved and case.request == request
    can_hold = standing and case and case.open and not case.open.activation
    question = t("web.question_hold") if can_hold else ""
    return Page(t, 200, t("web.used"), t("refusal.already_decided", **decision), question=question)
