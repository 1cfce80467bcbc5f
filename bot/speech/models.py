"""Where a model lives, and how it gets there. Only `install` uses the network."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from bot.config import Network
from bot.faults import Refusal

# Without its tokenizer, faster-whisper would ask the hub for one.
_NEEDED = ("model.bin", "config.json", "tokenizer.json", "vocabulary.*")
_FETCHED = (*_NEEDED, "preprocessor_config.json")
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Model:
    folder: Path
    repository: str | None = None  # On the hub. None for a folder of the team's own.

    @classmethod
    def named(cls, name: str, data_dir: Path | None) -> Self:
        """A hub model is kept under the data folder, which a hardened service can still read."""
        if name.startswith(("/", ".", "~")):
            return cls(Path(name).expanduser().absolute())
        repository = name if "/" in name else f"Systran/faster-whisper-{name}"
        home = data_dir or Path(
            os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "releve"
        )
        return cls(home / "models" / name.replace("/", "--"), repository)

    @property
    def missing(self) -> list[str]:
        return [name for name in _NEEDED if not any(self.folder.glob(name))]

    def require(self) -> None:
        _require_extra()
        if self.missing:
            code = "voice.not_installed" if self.repository else "voice.not_a_model"
            raise Refusal(code, folder=str(self.folder), files=self.missing)

    def install(self, network: Network) -> None:
        """Fetches what is not there yet, with progress on standard error."""
        _require_extra()
        if self.repository and self.missing:
            self._download(self.repository, network)
            if self.missing:
                raise Refusal("voice.not_a_model", folder=self.repository, files=self.missing)
        self.require()

    def _download(self, repository: str, network: Network) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        os.environ["HF_HUB_DISABLE_XET"] = "1"  # Its own client would miss the proxy and the CA.
        import httpx2
        from huggingface_hub import constants, set_client_factory, snapshot_download

        if constants.HF_HUB_OFFLINE:  # Only the library's own client would heed it.
            raise Refusal("voice.download_failed", model=repository, cause="HF_HUB_OFFLINE=1")
        proxy = network.proxy_for(constants.ENDPOINT)
        set_client_factory(
            lambda: httpx2.Client(
                proxy=proxy,
                verify=network.tls(),
                trust_env=False,
                follow_redirects=True,
                timeout=_TIMEOUT_SECONDS,
            )
        )
        try:
            # Each file appears under its name only once it is whole.
            snapshot_download(repository, local_dir=self.folder, allow_patterns=[*_FETCHED])
        except (OSError, ValueError, httpx2.HTTPError) as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise Refusal("voice.download_failed", model=repository, cause=cause) from None


def _require_extra() -> None:
    if find_spec("faster_whisper") is None:
        raise Refusal("refusal.missing_extra", extra="speech")
