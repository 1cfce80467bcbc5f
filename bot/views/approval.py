"""The approval card: the same facts on Telegram, in the mail and on the page."""

from urllib.parse import quote, urlencode

from bot.config import Person
from bot.keys.public import fingerprint_of
from bot.locales.texts import Texts
from bot.rotation.actions import Decide
from bot.rotation.model import Approval, Case, Request
from bot.rotation.people import UNIDENTIFIED
from bot.rotation.steps import awaits_agreed_time
from bot.store import approvals, keyring
from bot.store.work import Work
from bot.views import status
from bot.views.journal import actor_name
from bot.views.message import Button, Message, paragraphs, shortened

_NAME_ROOM = 50  # So that the title fits a 100-character notification.


def pending(work: Work, number: int) -> Case | None:
    """The case, while this request still awaits its answer."""
    request = approvals.get(work.tx, number)
    case = work.case_of(request.rotation_id) if request else None
    live = case and case.bound_request
    return case if live and live.id == number and live.state is Approval.PENDING else None


def title(t: Texts, case: Case) -> str:
    assert case.open
    name = shortened(case.connection.name, _NAME_ROOM)
    return t("approval.title", name=name, test=case.connection.test, basis=case.open.confirmation)


def facts(work: Work, t: Texts, case: Case, request: Request) -> list[tuple[str, str]]:
    connection, rotation = case.connection, case.open
    key = keyring.find(work.tx, request.fingerprint)
    assert rotation and key
    at = work.policy.activation_time(connection, rotation, work.now)
    when = t(
        "approval.when_value",
        at=at if at > work.now else None,
        manual=case.destination.kind == "manual",
        unagreed=awaits_agreed_time(rotation, work.now),
    )
    involved = sorted(actor_name(t, name) for name in case.barred)
    rows = {
        "partner": connection.name,
        "connection": t("status.connection", connection=connection),
        "reference": rotation.reference,
        "old_key": rotation.old_key or t("approval.unknown_key"),
        "new_key": f"{request.fingerprint} ({key.public.algorithm}, {key.public.bits} bits)",
        "known": status.confirmation(t, rotation, inbound=connection.inbound),
        "host_key": request.host_key and fingerprint_of(request.host_key),
        "target": t("approval.target_value", destination=case.destination),
        "when": when,
        "involved": ", ".join(involved),
        "warning": t(
            "approval.warning_value",
            rotation=rotation,
            unidentified=UNIDENTIFIED.name in case.barred,
            other_key=case.contested,
        ),
    }
    return [(t(f"approval.{name}"), value) for name, value in rows.items() if value]


def card(work: Work, t: Texts, number: int) -> Message | None:
    case = pending(work, number)
    if case is None or case.request is None:
        return None
    rows = facts(work, t, case, case.request)
    body = "\n".join(t("common.about", name=name, what=value) for name, value in rows)
    approve = Button(t("button.approve"), Decide(number, approve=True))
    refuse = Button(t("button.refuse"), Decide(number, approve=False))
    return Message(title(t, case), body, (approve, refuse))


def mail(work: Work, t: Texts, number: int, person: Person) -> Message | None:
    shown, request = card(work, t, number), approvals.get(work.tx, number)
    token = approvals.token_of(work.tx, work.vault, approvals.Holder(number, person.name))
    if shown is None or request is None or token is None:
        return None

    def mailto(answer: str) -> str:
        query = urlencode({"subject": token, "body": t(answer)}, quote_via=quote)
        return f"mailto:{work.settings.mail.address}?{query}"

    site = work.settings.web and work.settings.web.public_url
    how = t(
        "approval.by_mail",
        token=token,
        yes=mailto("approval.yes"),
        no=mailto("approval.no"),
        page=site and f"{site}/approve/{token}",
        expires_at=request.expires_at,
    )
    return Message(f"{shown.title} [{token}]", paragraphs(shown.body, how))
