"""Handing a mail to the team's SMTP server, and telling apart the ways in which it says no."""

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from email.message import EmailMessage

import aiosmtplib
from aiosmtplib import SMTPResponse, SMTPResponseException

from bot.config import Settings
from bot.faults import Deferred, Rejected, Unavailable
from bot.mail.compose import recipients
from bot.mail.oauth import token_source

TIMEOUT = 30
_CLOSING, _NEEDS_LOGIN, _TOO_LARGE = 421, 530, 552
# Said of one mail or one address, but true of our account: a spent quota (Gmail's 5.4.5,
# Exchange's 5.2.0), no right to send as that address, or no right to relay.
_OUR_ACCOUNT = re.compile(
    r"5\.4\.5|SubmissionQuotaExceeded|SendAsDenied|sender address rejected|authentication required"
    r"|relay(ing)?( access)? (denied|not permitted)|unable to relay",
    re.IGNORECASE,
)


class RecipientsDeferred(Deferred):
    """Some recipients must be tried later. Those in neither list have got the mail."""

    def __init__(self, deferred: dict[str, str], refused: dict[str, str]) -> None:
        super().__init__("; ".join(f"{address}: {why}" for address, why in deferred.items()))
        self.deferred = deferred
        self.refused = refused


class Unanswered(Unavailable):
    """The link died during a mail, which the server may have taken (RFC 1047)."""


class Mailer:
    def __init__(self, settings: Settings) -> None:
        self._address = settings.mail.address
        self._smtp = settings.mail.smtp
        self._tls = None if self._smtp.security == "none" else settings.network.tls()
        self._tokens = token_source(settings)

    async def send(self, mail: EmailMessage, only: Sequence[str] = ()) -> dict[str, str]:
        """Returns the recipients that the server refused for good, with its reasons."""
        async with self.session() as server:
            try:
                to = only or recipients(mail)
                refusals, _ = await server.sendmail(self._address, to, mail.as_bytes())
            except aiosmtplib.SMTPRecipientsRefused as error:
                refusals = {
                    one.recipient: SMTPResponse(one.code, one.message) for one in error.recipients
                }
            except (aiosmtplib.SMTPSenderRefused, aiosmtplib.SMTPDataError) as error:
                if _stops_all_mail(error):
                    raise
                raise (Deferred if error.code < 500 else Rejected)(_said(error)) from error
            except OSError as error:
                server.close()  # Or QUIT would wait for its own timeout.
                raise Unanswered(self._fault(error)) from error
        return _refused_for_good(refusals)

    @asynccontextmanager
    async def session(self) -> AsyncIterator[aiosmtplib.SMTP]:
        """Connected, encrypted and logged in."""
        smtp = self._smtp
        password = smtp.password.get_secret_value() if smtp.password and not self._tokens else None
        server = aiosmtplib.SMTP(
            hostname=smtp.host,
            port=smtp.port,
            username=(smtp.username or self._address) if password or self._tokens else None,
            password=password,
            oauth_token_generator=self._tokens,
            use_tls=smtp.security == "tls",
            start_tls=smtp.security == "starttls",  # Required, so that no password goes in clear.
            tls_context=self._tls,
            timeout=TIMEOUT,
        )
        try:
            async with server:
                yield server
        except (aiosmtplib.SMTPException, OSError) as error:
            raise Unavailable(self._fault(error)) from error
        finally:
            server.close()

    def _fault(self, error: Exception) -> str:
        cause = _said(error) if isinstance(error, SMTPResponseException) else error
        return f"{self._smtp.host}:{self._smtp.port}: {cause}"


def _said(answer: SMTPResponse | SMTPResponseException) -> str:
    return " ".join([str(answer.code), *answer.message.split()])


def _is_about_us(answer: SMTPResponse | SMTPResponseException) -> bool:
    return answer.code in (_CLOSING, _NEEDS_LOGIN) or bool(_OUR_ACCOUNT.search(answer.message))


def _stops_all_mail(error: SMTPResponseException) -> bool:
    sender_refused = isinstance(error, aiosmtplib.SMTPSenderRefused) and error.code != _TOO_LARGE
    return sender_refused or _is_about_us(error)


def _refused_for_good(refusals: Mapping[str, SMTPResponse]) -> dict[str, str]:
    """A relay that will not serve us says nothing against the partner's address."""
    later = {to: _said(no) for to, no in refusals.items() if no.code < 500 or _is_about_us(no)}
    refused = {to: _said(no) for to, no in refusals.items() if to not in later}
    if later:
        raise RecipientsDeferred(later, refused)
    return refused
