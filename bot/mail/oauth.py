"""Access tokens for Gmail and Microsoft 365. Each library is loaded only if it is configured."""

from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from bot.config import GoogleOAuth, MicrosoftOAuth, Settings
from bot.faults import Unavailable

if TYPE_CHECKING:
    import requests

TIMEOUT = 20
Tokens = Callable[[], Awaitable[str]]


def token_source(settings: Settings) -> Tokens | None:
    """None where the mailbox takes a password. A token is reused until it nearly expires."""
    oauth = settings.mail.oauth
    if oauth is None:
        return None
    import requests

    from bot.blocking_http import configured, on_a_thread

    http = configured(requests.Session(), settings.network, TIMEOUT)
    if isinstance(oauth, MicrosoftOAuth):
        fetch = _microsoft(oauth, http)
    else:
        fetch = _google(oauth, settings.mail.imap.username or settings.mail.address, http)
    return partial(on_a_thread, fetch)


def _microsoft(oauth: MicrosoftOAuth, http: requests.Session) -> Callable[[], str]:
    import msal  # type: ignore[import-untyped]

    @cache
    def application() -> Any:  # Made at first use, since making it calls the authority.
        return msal.ConfidentialClientApplication(
            oauth.client_id,
            oauth.client_secret.get_secret_value(),
            authority=f"{oauth.authority_url}/{oauth.tenant}",
            instance_discovery=False,
            http_client=http,
        )

    def fetch() -> str:
        scopes = ["https://outlook.office365.com/.default"]
        try:
            answer = application().acquire_token_for_client(scopes)
        except (OSError, ValueError, msal.exceptions.MsalError) as error:
            raise Unavailable(f"no OAuth token from Microsoft: {error}") from error
        if "access_token" not in answer:
            cause = answer.get("error_description") or answer.get("error")
            raise Unavailable(f"Microsoft refused the OAuth client: {cause}")
        return str(answer["access_token"])

    return fetch


def _google(oauth: GoogleOAuth, mailbox: str, http: requests.Session) -> Callable[[], str]:
    from google.auth.exceptions import GoogleAuthError
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials

    @cache
    def credentials() -> Any:
        return Credentials.from_service_account_file(  # type: ignore[no-untyped-call]
            oauth.service_account_file, scopes=["https://mail.google.com/"], subject=mailbox
        )

    def fetch() -> str:
        try:
            if not credentials().valid:
                credentials().refresh(Request(http))
        except (OSError, ValueError, GoogleAuthError) as error:
            raise Unavailable(f"no OAuth token from Google: {error}") from error
        return str(credentials().token)

    return fetch
