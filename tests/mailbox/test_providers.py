"""Gmail's and Microsoft's logins: the real libraries and servers, with a stand-in for tokens."""

import asyncio
import base64
import json
import ssl
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiosmtpd.smtp import SMTP, AuthResult
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from bot.demo.mail_servers import Outgoing
from bot.faults import Refusal
from bot.locales.texts import texts_in
from bot.mail import checks
from bot.mail.incoming import read
from bot.mail.oauth import token_source
from bot.mail.sorting import Known, Rule, sort
from bot.rotation.model import Language
from tests.desk import make_settings
from tests.servers.dovecot import PASSWORD, USER, dovecot

# Dovecot checks an XOAUTH2 token against its password file, so the two are the same here.
TOKEN, SECRET = PASSWORD, "the-client-secret"
KEY = rsa.generate_private_key(65537, 2048)


class Submission(Outgoing):
    """Takes mail after a login, and delivers it to Dovecot."""

    async def auth_XOAUTH2(self, server, arguments):
        expected = f"user={USER}\1auth=Bearer {TOKEN}\1\1".encode()
        return AuthResult(success=base64.b64decode(arguments[1]) == expected, handled=False)

    async def handle_DATA(self, server, session, envelope):
        self.mailbox.deliver(envelope.original_content)
        return await super().handle_DATA(server, session, envelope)


def unpadded(text):
    return base64.urlsafe_b64decode(text + "==")


def authority(asked):
    async def discovery(request):
        base = f"https://{request.host}/{request.match_info['tenant']}"
        endpoints = {"authorization_endpoint": f"{base}/authorize", "issuer": f"{base}/v2.0"}
        return web.json_response(endpoints | {"token_endpoint": f"{base}/oauth2/v2.0/token"})

    def granted(allowed, error, description):
        if allowed:
            token = {"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3599}
            return web.json_response(token)
        return web.json_response({"error": error, "error_description": description}, status=401)

    async def microsoft(request):
        asked.append(form := await request.post())
        assert form["grant_type"] == "client_credentials"
        assert form["scope"] == "https://outlook.office365.com/.default"
        return granted(form["client_secret"] == SECRET, "invalid_client", "AADSTS7000215")

    async def google(request):
        asked.append(form := await request.post())
        signed, _, signature = form["assertion"].rpartition(".")
        KEY.public_key().verify(unpadded(signature), signed.encode(), padding.PKCS1v15(), SHA256())
        claims = json.loads(unpadded(signed.split(".")[1]))
        assert claims["scope"] == "https://mail.google.com/"
        return granted(claims["sub"] == USER, "unauthorized_client", "Client is unauthorized")

    app = web.Application()
    app.router.add_get("/{tenant}/v2.0/.well-known/openid-configuration", discovery)
    app.router.add_post("/{tenant}/oauth2/v2.0/token", microsoft)
    app.router.add_post("/token", google)
    return app


@pytest.fixture
async def provider(tmp_path):
    with dovecot("auth_mechanisms = plain xoauth2") as mailbox:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(mailbox.folder / "server.pem")
        asked, submission = [], Submission()
        submission.mailbox = mailbox
        runner = web.AppRunner(authority(asked), shutdown_timeout=0)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        url = f"https://127.0.0.1:{runner.addresses[0][1]}"

        def password_login(server, session, envelope, mechanism, given):
            return AuthResult(success=given.password == PASSWORD.encode(), handled=False)

        rules = {"require_starttls": True, "auth_required": True, "authenticator": password_login}
        smtp = await asyncio.get_running_loop().create_server(
            lambda: SMTP(submission, hostname="mail.example", tls_context=tls, **rules),
            "127.0.0.1",
        )
        pem = KEY.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        account = {"client_email": "releve@project.example", "token_uri": f"{url}/token"}
        (tmp_path / "google.json").write_text(json.dumps(account | {"private_key": pem.decode()}))
        sections = {
            "google": {"service_account_file": "google.json"},
            "microsoft": {
                "tenant": "team.example",
                "client_id": "releve",
                "client_secret": SECRET,
                "authority_url": url,
            },
        }

        def settings(name=None, oauth=(), network=mailbox.network, **login):
            login = {"username": USER, "password": None if name else PASSWORD} | login
            mail = {
                "address": "mft@team.example",
                "imap": mailbox.imap | login,
                "smtp": {"host": "127.0.0.1", "port": smtp.sockets[0].getsockname()[1]} | login,
                "oauth": name and {"provider": name} | sections[name] | dict(oauth),
            }
            return make_settings(tmp_path, mail=mail, network=network)

        yield SimpleNamespace(settings=settings, asked=asked, sent=submission.sent)
        smtp.close()
        await runner.cleanup()


async def remedy(check):
    with pytest.raises(Refusal) as raised:
        await check
    assert texts_in(Language.FR).refusal(raised.value)
    return texts_in(Language.EN).refusal(raised.value)


@pytest.mark.parametrize("name", [None, "google", "microsoft"])
async def test_a_mail_to_itself_goes_round_and_the_daemon_would_ignore_it(provider, name):
    settings = provider.settings(name)
    await checks.check_round_trip(settings)
    assert bool(provider.asked) == bool(name)
    mail = read(provider.sent[0].as_bytes())
    assert sort(mail, Known(our_address=settings.mail.address)) is Rule.OWN_MAIL


async def test_a_token_is_reused_until_it_expires(provider):
    for tokens in map(token_source, map(provider.settings, ("google", "microsoft"))):
        assert [await tokens(), await tokens()] == [TOKEN, TOKEN]
    assert len(provider.asked) == 2


async def test_each_fault_names_its_cause_and_its_remedy(provider):
    make = provider.settings
    await checks.check_imap(make())
    faults = {
        "AADSTS7000215": checks.check_oauth(make("microsoft", {"client_secret": "expired"})),
        "unauthorized_client": checks.check_oauth(make("google", username="other")),
        "missing.json": checks.check_oauth(
            make("google", {"service_account_file": "missing.json"})
        ),
        "network.ca_file": checks.check_oauth(make("microsoft", network={})),
        "app password": checks.check_imap(make(password="wrong")),
        "535": checks.check_smtp(make(password="wrong")),
    }
    for expected, check in faults.items():
        assert expected in await remedy(check)


async def test_a_test_mail_that_never_arrives_is_a_fault(tmp_path, servers):
    settings = make_settings(tmp_path, mail=servers.settings)
    assert "did not arrive" in await remedy(checks.check_round_trip(settings, seconds=0.1))
