"""`releve init`: from flags, and at a terminal from questions, to a settings file."""

import asyncio
import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import SecretStr

from bot import config, config_file, paths
from bot.cli.context import printable, system_user
from bot.cli.progress import working
from bot.cli.questions import ask
from bot.faults import Refusal
from bot.locales.texts import Texts
from bot.rotation.details import ADDRESS
from bot.rotation.people import Role

PRESETS = {
    "gmail": ("imap.gmail.com", "smtp.gmail.com"),
    "microsoft": ("outlook.office365.com", "smtp.office365.com"),
}
_PERSON = re.compile(
    rf"(?P<name>[^<>]+?)\s*<(?P<email>{ADDRESS.pattern})>"
    r"(?:\s+(?P<login>[^\d\s]\S*))?(?:\s+(?P<id>\d+))?",
    re.IGNORECASE,
)
_SERVER = re.compile(r"(?P<host>[\w.-]+)(?::(?P<port>\d+))?")
_SHAPES: dict[str, re.Pattern[str]] = {
    "address": re.compile(ADDRESS.pattern, re.IGNORECASE),
    "provider": re.compile("gmail|microsoft|other|autre"),
    "imap": _SERVER,
    "smtp": _SERVER,
    **dict.fromkeys(map(str, Role), _PERSON),
}
_TELEGRAM, _PROXY = "RELEVE_TELEGRAM__TOKEN", "RELEVE_NETWORK__PROXY"


@dataclass
class Interview:
    t: Texts
    path: Path
    flags: dict[str, Any]
    asks: bool = field(default_factory=lambda: sys.stdin.isatty())
    secrets: dict[str, str] = field(default_factory=dict)  # Empty where still to be supplied.
    sections: dict[str, dict[str, Any]] = field(default_factory=dict)

    def run(self) -> None:
        if paths.exists(self.path):
            raise Refusal("setup.exists", path=str(self.path))
        if not (self.asks or any(self.flags[name] for name in ("address", *Role))):
            raise Refusal("setup.no_terminal")
        organisation = self._answer("organisation")
        self._mailbox()
        people = self._people()
        self._services()
        if self.secrets.get(_TELEGRAM) and not all(one["telegram_id"] for one in people):
            self._find_telegram_ids(people)
        jinja = Environment(
            loader=FileSystemLoader(Path(__file__).parent),
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        jinja.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
        facts = {"organisation": organisation, "people": people, "sections": self.sections}
        self._write(jinja.get_template("releve.toml.jinja").render(self.flags | facts, t=self.t))

    def _ask(self, code: str, *, hidden: bool = False, **facts: object) -> str:
        return ask(self.t("setup.question", text=self.t(code, **facts)), hidden=hidden)

    def _answer(self, name: str, given: str | None = None, *, optional: bool = False) -> str:
        """The flag's value, or else the answer to its question, asked until it will do."""
        value = ((self.flags[name] if given is None else given) or "").strip()
        flag = "--" + name.replace("_", "-")
        while True:
            if not value and self.asks:
                value, flag = self._ask(f"setup.ask_{name}", optional=optional), ""
            if not value and optional:
                return ""
            if not (value or self.asks):
                raise Refusal("setup.missing", flag=flag)
            if not (refusal := self._fault(name, value, flag)):
                return value
            if not self.asks:
                raise refusal
            if value:
                print(printable(self.t.refusal(refusal)), file=sys.stderr)
            value = ""

    def _fault(self, name: str, value: str, flag: str) -> Refusal | None:
        """Found now, it costs one answer; found when the file is written, all of them."""
        if not (found := _SHAPES.get(name, re.compile(".+")).fullmatch(value)):
            return Refusal("setup.unreadable", flag=flag, name=name, value=value)
        if found.re is _PERSON and found["email"].lower() == self.sections["mail"]["address"]:
            return Refusal("setting.own_mailbox")
        if name == "ca_file":
            try:
                config.Network(ca_file=Path(value)).tls()
            except Refusal as refusal:
                return refusal
        return None

    def _supplied(self, variable: str) -> str:
        file = self.path.parent / "secrets" / variable
        return (
            os.environ.get(variable) or (file.read_text() if paths.exists(file) else "")
        ).strip()

    def _secret(self, variable: str, question: str, *, optional: bool = False) -> str:
        """Never a flag, which the shell's history and `ps` would show."""
        value = self._supplied(variable)
        if not value and self.asks:
            value = self._ask(question, hidden=True)
        if value or not optional:
            self.secrets[variable] = value
        return value

    def _mailbox(self) -> None:
        address = self._answer("address").lower()
        provider = "other" if self.flags["imap"] else self._answer("provider")
        if provider in PRESETS:
            (imap, smtp), username = PRESETS[provider], self.flags["username"]
        else:
            provider, imap, smtp = "other", self._answer("imap"), self._answer("smtp")
            username = self._answer("username", optional=True)
        username = username or address
        self.sections |= {
            "mail": {"address": address},
            "mail.imap": _server(imap) | {"username": username},
            "mail.smtp": _server(smtp),
        }
        if self.sections["mail.smtp"]["security"] != "none":  # A local relay takes no login.
            self.sections["mail.smtp"]["username"] = username
        if provider == "microsoft":
            application = {name: self._answer(name) for name in ("tenant", "client_id")}
            self.sections["mail.oauth"] = {"provider": provider} | application
            self._secret("RELEVE_MAIL__OAUTH__CLIENT_SECRET", "setup.ask_client_secret")
            return
        password = self._secret("RELEVE_MAIL__IMAP__PASSWORD", f"setup.ask_password_{provider}")
        if "username" in self.sections["mail.smtp"]:
            variable = "RELEVE_MAIL__SMTP__PASSWORD"
            self.secrets[variable] = self._supplied(variable) or password

    def _people(self) -> list[dict[str, Any]]:
        people: dict[str, dict[str, Any]] = {}
        for role in Role:
            lines = [self._answer(role, line) for line in self.flags[role] or ()]
            while not self.flags[role] and (
                line := self._answer(role, "", optional=bool(lines) or role is Role.SECURITY)
            ):
                lines.append(line)
            for found in filter(None, map(_PERSON.fullmatch, lines)):
                email = found["email"].lower()
                person = people.setdefault(email, {"name": found["name"], "email": email})
                person["roles"] = sorted({role, *person.get("roles", ())})
                person["login"] = person.get("login") or found["login"]
                person["telegram_id"] = person.get("telegram_id") or int(found["id"] or 0)
        first, *_ = team = list(people.values())
        if not any(person["login"] for person in team):
            first["login"] = system_user()
        return team

    def _services(self) -> None:
        self._secret(_TELEGRAM, "setup.ask_telegram", optional=True)
        self._secret("RELEVE_CLAUDE__API_KEY", "setup.ask_claude", optional=True)
        if base := self._answer("airtable_base", optional=True):
            self.sections["airtable"] = {"base_id": base, "table": "SFTP_Partners"}
            self._secret("RELEVE_AIRTABLE__TOKEN", "setup.ask_airtable")
        self._secret(_PROXY, "setup.ask_proxy", optional=True)
        if ca_file := self._answer("ca_file", optional=True):
            self.sections["network"] = {"ca_file": str(Path(ca_file).expanduser().absolute())}

    def _find_telegram_ids(self, people: list[dict[str, Any]]) -> None:
        """A person picks each id, since anyone can take any name on Telegram."""
        if self.asks:
            ask(self.t("setup.ask_start"))
        url = os.environ.get("RELEVE_TELEGRAM__API_URL")
        bot = {"token": self.secrets[_TELEGRAM]} | ({"api_url": url} if url else {})
        proxy = SecretStr(self.secrets[_PROXY]) if _PROXY in self.secrets else None
        network = config.Network(proxy=proxy, **self.sections.get("network", {}))
        try:
            with working("progress.telegram"):
                from bot.telegram.checks import writers

                found = asyncio.run(writers(config.Telegram.model_validate(bot), network))
        except Refusal as refusal:  # The answers so far are worth more than the ids.
            print(self.t.refusal(refusal), file=sys.stderr)
            found = []
        print(printable(self.t("setup.writers", writers=found)))
        for person in people if self.asks and found else ():
            while not person["telegram_id"] and (
                answer := self._ask("setup.ask_telegram_id", name=person["name"])
            ):
                person["telegram_id"] = int(answer) if answer.isdecimal() else 0

    def _write(self, text: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            # Loaded as the daemon will load it, so that nothing is written that it would refuse.
            _save(Path(folder, "trial"), text, {k: v or "-" for k, v in self.secrets.items()})
            try:
                config_file.load(Path(folder, "trial"))
            except Refusal as refusal:
                raise Refusal(refusal.code, **refusal.facts | {"path": str(self.path)}) from None
        _save(self.path, text, self.secrets)
        folder_of_secrets = self.path.parent / "secrets"
        missing = [folder_of_secrets / name for name, value in self.secrets.items() if not value]
        print(self.t("setup.written", path=self.path, secrets=folder_of_secrets, missing=missing))


def _server(text: str) -> dict[str, Any]:
    host, _, typed = text.partition(":")
    port = int(typed or 0)
    clear = config.is_loopback(host) and port not in (0, 465, 587, 993)
    return {"host": host, "port": port, "security": "none" if clear else port == 465 and "tls"}


def _save(path: Path, text: str, secrets: dict[str, str]) -> None:
    folder = path.parent / "secrets"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, value in secrets.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(value and value + "\n", encoding="utf-8")
    path.touch(mode=0o640, exist_ok=False)
    path.write_text(text, encoding="utf-8")
