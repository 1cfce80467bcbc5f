"""For `releve doctor`. Each check really tries, and raises a `Refusal` that names the remedy."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from bot.config import Settings
from bot.faults import Deferred, Refusal, Rejected, Unavailable
from bot.locales.texts import texts_in
from bot.mail import folders
from bot.mail.compose import compose
from bot.mail.imap import Account, Mailbox, Selected
from bot.mail.oauth import token_source
from bot.mail.smtp import Mailer


async def check_oauth(settings: Settings) -> None:
    """Passes where no OAuth is configured."""
    with _remedy(settings, "oauth"):
        if tokens := token_source(settings):
            await tokens()


async def check_imap(settings: Settings) -> None:
    with _remedy(settings, "imap"), closing(await Account.of(settings).open()) as mailbox:
        await _followed(settings, mailbox)


async def check_smtp(settings: Settings) -> None:
    with _remedy(settings, "smtp"):
        async with Mailer(settings).session() as server:
            await server.noop()


async def check_round_trip(settings: Settings, seconds: float = 30) -> None:
    """Mails the mailbox itself. The daemon ignores that mail."""
    t, nonce = texts_in(settings.language), secrets.token_hex(16)
    subject, body = t("mailbox.test_subject"), t("mailbox.test_body")
    to = settings.mail.address
    mail = compose(
        settings, nonce=nonce, to=[to], subject=subject, body=body, now=datetime.now(UTC)
    )
    with _remedy(settings, "imap"), closing(await Account.of(settings).open()) as mailbox:
        before = await _followed(settings, mailbox)
        with _remedy(settings, "smtp"):
            if refused := await Mailer(settings).send(mail):
                raise Rejected(refused[to])
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await _arrival(mailbox, before, nonce)
    raise Refusal("mailbox.never_came", address=to, seconds=seconds)


async def _followed(settings: Settings, mailbox: Mailbox) -> list[Selected]:
    listed, imap = await mailbox.folders(), settings.mail.imap
    found = folders.inbox(listed, imap), folders.junk(listed, imap)
    return [await mailbox.select(folder) for folder in found if folder]


async def _arrival(mailbox: Mailbox, before: list[Selected], nonce: str) -> None:
    while True:
        for earlier in before:
            now = await mailbox.select(earlier.folder)
            for uid in range(earlier.last_uid + 1, now.last_uid + 1):
                mail = (await mailbox.fetch(now, [uid]))[uid]
                if mail and nonce.encode() in mail.raw:
                    return
        await asyncio.sleep(0.3)


@contextmanager
def _remedy(settings: Settings, service: str) -> Iterator[None]:
    try:
        yield
    except (Unavailable, Deferred, Rejected) as error:
        cause, oauth = settings.without_secrets(str(error)), settings.mail.oauth
        facts = {"cause": " ".join(cause.split())[:300], "provider": oauth and oauth.provider}
        code = "certificate" if "CERTIFICATE_VERIFY_FAILED" in cause else service
        raise Refusal(f"mailbox.{code}", **facts) from error
