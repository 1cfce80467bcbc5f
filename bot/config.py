"""The settings, and what makes them valid."""

import ipaddress
import ssl
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from bot.faults import BadSetting, Refusal
from bot.rotation.details import ADDRESS
from bot.rotation.model import Connection, Destination, Language
from bot.rotation.names import fold
from bot.rotation.people import MACHINES, UNIDENTIFIED, Actor, Channel, Role
from bot.rotation.policy import Policy

PREFIX = "RELEVE_"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _address(text: str) -> str:
    if not ADDRESS.fullmatch(text := text.strip().lower()):
        raise BadSetting("setting.address")
    return text


def _safe_url(text: str) -> str:
    url = urlsplit(text)
    local = url.scheme == "http" and is_loopback(url.hostname or "")
    if not (url.hostname and (url.scheme == "https" or local)):
        raise BadSetting("setting.url")
    return text.rstrip("/")


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


def _program_beside_the_file(command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    program, *arguments = command
    return (str(_beside_the_file(Path(program), info)) if "/" in program else program, *arguments)


def _hub_name_or_folder(name: str, info: ValidationInfo) -> str:
    folder = _beside_the_file(Path(name), info)
    return str(folder) if name.startswith((".", "~")) or folder.is_dir() else name


Address = Annotated[str, AfterValidator(_address)]
Url = Annotated[str, AfterValidator(_safe_url)]
Place = Annotated[Path, AfterValidator(_beside_the_file)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Person(Section):
    name: Annotated[str, Field(min_length=1, max_length=80)]
    email: Address | None = None
    telegram_id: int | None = None
    login: str | None = None
    language: Language | None = None
    roles: Annotated[frozenset[Role], Field(min_length=1)]

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.name in MACHINES or self.name == UNIDENTIFIED.name:
            raise BadSetting("setting.reserved_name", name=self.name)
        if not (self.email or self.telegram_id):
            raise BadSetting("setting.unreachable")
        return self

    def acting(self, channel: Channel) -> Actor:
        return Actor(self.name, self.roles, channel)


class Server(Section):
    host: str
    port: Port
    security: str
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _encrypted_off_loopback(self) -> Self:
        if self.security == "none" and not is_loopback(self.host):
            raise BadSetting("setting.clear_text")
        return self


class Imap(Server):
    port: Port = 993
    security: Literal["tls", "none"] = "tls"
    folder: str = "INBOX"
    junk_folder: str | None = None
    poll_seconds: PositiveFloat = 60


class Smtp(Server):
    port: Port = 587
    security: Literal["starttls", "tls", "none"] = "starttls"


class MicrosoftOAuth(Section):
    provider: Literal["microsoft"]
    tenant: str
    client_id: str
    client_secret: SecretStr
    authority_url: Url = "https://login.microsoftonline.com"


class GoogleOAuth(Section):
    provider: Literal["google"]
    service_account_file: Place


class Mail(Section):
    address: Address
    imap: Imap
    smtp: Smtp
    oauth: Annotated[MicrosoftOAuth | GoogleOAuth, Field(discriminator="provider")] | None = None
    templates: Place | None = None


class Telegram(Section):
    token: SecretStr
    api_url: Url = "https://api.telegram.org"
    group_id: int | None = None
    pacing: bool = True


class Claude(Section):
    api_key: SecretStr
    base_url: Url = "https://api.anthropic.com"
    small_model: str = "claude-haiku-5-5"
    large_model: str = "claude-sonnet-5-6"
    # Dollars for a million tokens in, and out.
    small_price: tuple[float, float] = (0.10, 0.50)
    large_price: tuple[float, float] = (2.0, 10.0)
    daily_budget: Annotated[float, Field(ge=0)] = 2.0
    confidence: Annotated[float, Field(ge=0, le=1)] = 0.85
    prompts: Place | None = None


class Airtable(Section):
    token: SecretStr
    base_id: str
    table: str = "SFTP_Partners"
    api_url: Url = "https://api.airtable.com"
    poll_minutes: PositiveFloat = 120
    runs_table: str | None = None


class Table(Section):
    columns: dict[str, str] = {}
    date_order: Literal["day_first", "month_first"] | None = None


class Speech(Section):
    model: Annotated[str, Field(min_length=1), AfterValidator(_hub_name_or_folder)] = "small"
    idle_minutes: PositiveFloat = 10


class Web(Section):
    host: str = "127.0.0.1"
    port: Port = 8480
    public_url: Url | None = None


class Network(Section):
    proxy: SecretStr | None = None  # Its URL may hold a password.
    ca_file: Place | None = None

    def proxy_for(self, url: str) -> str | None:
        """`proxy`, else the usual variables. Loopback, and what NO_PROXY names, go direct."""
        from urllib.request import getproxies, proxy_bypass  # Most commands never need it.

        parts = urlsplit(url)
        if is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc):
            return None
        return self.proxy.get_secret_value() if self.proxy else getproxies().get(parts.scheme)

    def tls(self) -> ssl.SSLContext:
        """The system's authorities, and the company's own."""
        context = ssl.create_default_context()
        if self.ca_file:
            try:
                context.load_verify_locations(self.ca_file)
            except OSError:  # It does not name the file.
                raise Refusal("setting.authority", file=str(self.ca_file)) from None
        return context


class Monitoring(Section):
    heartbeat_url: SecretStr | None = None  # Whoever knows it can hide an outage.
    log_level: Literal["debug", "info", "warning", "error"] = "info"


class Retention(Section):
    mail_days: PositiveInt = 1825
    model_input_days: PositiveInt = 30


class ManualTarget(Section):
    kind: Literal["manual"]
    platform: str | None = None


class SimulatedTarget(Section):
    kind: Literal["simulated"]


class CommandTarget(Section):
    kind: Literal["command"]
    command: Annotated[
        tuple[str, ...], Field(min_length=1), AfterValidator(_program_beside_the_file)
    ]
    timeout_seconds: PositiveFloat = 60


class KeyFileTarget(Section):
    kind: Literal["key_file"]
    path: Place
    format: Literal["openssh", "pem"] = "openssh"


class AuthorizedKeysTarget(Section):
    kind: Literal["authorized_keys"]
    path: str
    options: str | None = None
    log_file: str | None = None
    # For a server that is reached over SFTP.
    host: str | None = None
    port: Port = 22
    username: str | None = None
    key_file: Place | None = None
    host_key: str | None = None

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        if self.host and not (self.username and self.key_file and self.host_key):
            raise BadSetting("setting.remote_login")
        if not self.path.startswith("/"):
            raise BadSetting("setting.absolute")
        return self


class SftpgoTarget(Section):
    kind: Literal["sftpgo"]
    url: Url
    api_key: SecretStr | None = None
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _has_credentials(self) -> Self:
        if not (self.api_key or (self.username and self.password)):
            raise BadSetting("setting.credentials")
        return self


TargetSettings = Annotated[
    ManualTarget
    | SimulatedTarget
    | CommandTarget
    | KeyFileTarget
    | AuthorizedKeysTarget
    | SftpgoTarget,
    Field(discriminator="kind"),
]


class Activation(Section):
    default_target: str = "manual"


class Settings(Section):
    language: Language = Language.FR
    timezone: ZoneInfo = ZoneInfo("Europe/Paris")
    organisation: Annotated[str, Field(pattern=r"^[^\r\n]+$")] = "Relève"
    data_dir: Place = Field(Path("data"), validate_default=True)
    database_url: SecretStr | None = None
    master_key: SecretStr | None = None
    policy: Policy = Field(default_factory=Policy)
    people: tuple[Person, ...]
    mail: Mail
    telegram: Telegram | None = None
    claude: Claude | None = None
    airtable: Airtable | None = None
    web: Web | None = None
    table: Table = Field(default_factory=Table)
    speech: Speech = Field(default_factory=Speech)
    network: Network = Field(default_factory=Network)
    monitoring: Monitoring = Field(default_factory=Monitoring)
    retention: Retention = Field(default_factory=Retention)
    activation: Activation = Field(default_factory=Activation)
    targets: dict[str, TargetSettings] = {}

    @model_validator(mode="after")
    def _workable_team(self) -> Self:
        if not any(person.email or self.telegram for person in self.holding(Role.APPROVER)):
            raise BadSetting("setting.no_approver")
        for key in ("name", "email", "telegram_id", "login"):
            values = [value for person in self.people if (value := getattr(person, key))]
            if twice := [value for value in values if values.count(value) > 1]:
                raise BadSetting("setting.twice", key=key, value=twice[0])
        if any(person.email == self.mail.address for person in self.people):
            raise BadSetting("setting.own_mailbox")
        if self.target_named(self.activation.default_target) is None:
            raise BadSetting("setting.no_target", name=self.activation.default_target)
        return self

    def without_secrets(self, text: str) -> str:
        """Libraries quote tokens and passwords in their errors, and people paste them."""
        for secret in self._secrets:
            text = text.replace(secret, "[removed]")
        return text

    @cached_property
    def _secrets(self) -> list[str]:
        # A very short one would be found in ordinary words.
        return sorted({s for s in _secrets_in(self) if len(s) >= 8}, key=len, reverse=True)

    def holding(self, role: Role) -> list[Person]:
        return [person for person in self.people if role in person.roles]

    def in_charge(self, role: Role) -> list[Person]:
        """Those who hold the role or, since no wait may go unowned, everyone."""
        return self.holding(role) or list(self.people)

    def person(self, name: str) -> Person | None:
        return next((person for person in self.people if person.name == name), None)

    def target_named(self, name: str) -> TargetSettings | None:
        if name in self.targets:
            return self.targets[name]
        if name == "simulated":
            return SimulatedTarget(kind=name)
        return ManualTarget(kind=name) if name == "manual" else None

    def destination(self, connection: Connection) -> Destination:
        name = connection.target or self.activation.default_target
        match target := self.target_named(name):
            case None:
                return Destination(name, "missing")
            case CommandTarget():
                place = " ".join(target.command)
            case KeyFileTarget():
                place = fill(str(target.path), connection)
            case AuthorizedKeysTarget():
                place = (f"{target.host}:" if target.host else "") + fill(target.path, connection)
            case SftpgoTarget():
                place = target.url
            case _:
                place = ""
        return Destination(name, target.kind, place)


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for inner in dict(value).values():
            yield from _secrets_in(inner)


def fill(path: str, connection: Connection) -> str:
    """A target's path for one connection. What cannot be filled in stays, for checks to find."""
    slug = fold(connection.name).replace(" ", "-")
    for key, value in ("account", connection.account), ("host", connection.host), ("name", slug):
        path = path.replace(f"{{{key}}}", value) if value else path
    return path
