import asyncio
import json
import shutil

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.speech.conftest import CLIPS

FILES = ("model.bin", "config.json", "tokenizer.json", "vocabulary.txt")
COMMIT = "1" * 40
SETTINGS = """
language = "en"
people = [{ name = "Approver", email = "approver@team.example", roles = ["approver"] }]
mail = { address = "mft@team.example", imap.host = "127.0.0.1", smtp.host = "127.0.0.1" }
"""


def test_transcribe_needs_no_settings_and_goes_on_after_a_bad_file(releve, model, tmp_path):
    (tmp_path / "names.txt").write_text("Sigma Industries\r\n\r\nGamma Industries\r\n", "utf-8-sig")
    shutil.copy(CLIPS / "fr_remind.ogg", tmp_path)
    options = ("--model", model, "--names", "names.txt", "--json")
    result = releve("transcribe", "absent.ogg", "fr_remind.ogg", *options, ok=False)
    (line,) = map(json.loads, result.stdout.splitlines())
    assert (line["file"], line["language"]) == ("fr_remind.ogg", "fr")
    assert line["text"].startswith("Relance Sigma Industries")
    assert line["partners"] == ["Sigma Industries"]
    assert result.stderr == "absent.ogg: no such file or folder.\n"


async def test_install_fetches_a_model_into_a_private_data_folder(releve, tmp_path):
    (tmp_path / "releve.toml").write_text(SETTINGS)
    pytest.importorskip("faster_whisper", reason="the speech extra is not installed")

    async def hub(request):
        if "Systran/faster-whisper-tiny/" not in request.path:
            raise web.HTTPNotFound(headers={"X-Error-Code": "RepoNotFound"})
        if "/tree/" in request.path:
            listed = [{"type": "file", "path": name, "size": 2, "oid": name} for name in FILES]
            return web.json_response(listed)
        if "/revision/" in request.path:
            siblings = [{"rfilename": name} for name in FILES]
            return web.json_response({"id": "tiny", "sha": COMMIT, "siblings": siblings})
        return web.Response(text="{}", headers={"ETag": '"1"', "X-Repo-Commit": COMMIT})

    app = web.Application()
    app.router.add_get("/{path:.*}", hub)
    async with TestServer(app) as server:
        places = {"HF_ENDPOINT": str(server.make_url(""))}

        def install(name, ok, **environment):
            return releve("speech", "install", "--model", name, ok=ok, **places, **environment)

        offline = await asyncio.to_thread(install, "tiny", False, HF_HUB_OFFLINE="1")
        assert "could not be fetched (HF_HUB_OFFLINE=1)" in offline.stderr
        done = await asyncio.to_thread(install, "tiny", True)
        failed = await asyncio.to_thread(install, "tyni", False)
    folder = tmp_path / "data/models/tiny"
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700
    assert done.stdout == f"The speech model is in {folder}.\n"
    assert "100%" in done.stderr
    assert [(folder / name).read_text() for name in FILES] == ["{}"] * 4
    assert "faster-whisper-tyni could not be fetched" in failed.stderr
