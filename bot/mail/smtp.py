"""Handing a mail to the team's SMTP server."""

from email.message import EmailMessage

import aiosmtplib

from bot.config import Settings
from bot.faults import Deferred, Rejected, Unavailable

TIMEOUT = 30


class Mailer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def send(self, mail: EmailMessage) -> dict[str, str]:
        """Returns the recipients that the server refused for good, with its reasons."""
        smtp = self._settings.mail.smtp
        try:
            refused, _ = await aiosmtplib.send(
                mail,
                hostname=smtp.host,
                port=smtp.port,
                username=smtp.username,
                password=smtp.password.get_secret_value() if smtp.password else None,
                use_tls=smtp.security == "tls",
                start_tls=smtp.security == "starttls",
                tls_context=None if smtp.security == "none" else self._settings.network.tls(),
                timeout=TIMEOUT,
            )
        except aiosmtplib.SMTPRecipientsRefused as error:
            if any(refusal.code < 500 for refusal in error.recipients):
                raise Deferred(str(error)) from error
            return {refusal.recipient: refusal.message for refusal in error.recipients}
        except aiosmtplib.SMTPDataError as error:
            raise (Deferred if error.code < 500 else Rejected)(str(error)) from error
        except (aiosmtplib.SMTPException, OSError) as error:
            raise Unavailable(str(error)) from error
        return {
            address: answer.message for address, answer in refused.items() if answer.code >= 500
        }
