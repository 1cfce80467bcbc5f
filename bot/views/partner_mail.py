"""A mail to a partner, in their language. Code writes every key, fingerprint and date in it."""

import re
from datetime import timedelta

from bot.locales.texts import texts_in
from bot.rotation.effects import PartnerMail
from bot.rotation.model import Case
from bot.rotation.names import fold
from bot.rotation.periods import day_of
from bot.store import keyring
from bot.store.work import Work
from bot.views.message import Attachment, Message

_WITH_KEY = frozenset({"first", "reminder", "login_refused"})


def partner_mail(work: Work, case: Case, mail: PartnerMail, thread_subject: str | None) -> Message:
    settings, connection, rotation = work.settings, case.connection, case.open
    assert rotation
    t = texts_in(
        connection.language or settings.language, settings.timezone, settings.mail.templates
    )
    key = keyring.find(work.tx, rotation.new_key)
    # ASCII alone: it ends up in a file name, and in the partner's authorized_keys.
    comment = re.sub(r"[^a-z0-9]+", "-", fold(settings.organisation))[:30].strip("-") or "sftp"
    comment = f"{comment}-{rotation.reference}"
    attachments: tuple[Attachment, ...] = ()
    if key and mail.template in _WITH_KEY and not connection.inbound:
        forms = {"openssh": key.public.openssh(comment), "rfc4716": key.public.rfc4716(comment)}
        attachments = tuple(
            Attachment(f"{comment}-{form}.txt", "text/plain", text.encode())
            for form, text in forms.items()
        )
    activated_on = day_of(rotation.activated_at or work.now, work.now)
    soon = work.policy.working_day_from(work.today + timedelta(days=2))
    facts = {
        "organisation": settings.organisation,
        "address": settings.mail.address,
        "connection": connection,
        "rotation": rotation,
        "key": key and key.public,
        "files": [attachment.name for attachment in attachments],
        "today": work.today,
        "deadline": rotation.deadline if rotation.deadline >= work.today else soon,
        "overlap_ends": work.policy.overlap_ends(rotation, activated_on),
        "last_reminder": mail.stage == len(work.policy.reminder_days(rotation)),
        "text": mail.text,
        "faults": [t(code) for code in mail.faults],
    }
    subject = f"Re: {thread_subject}" if thread_subject else t("partner.subject", **facts)
    template = "draft" if mail.text else f"{connection.direction}/{mail.template}"
    return Message(subject, t.mail(template, **facts), attachments=attachments)
