import json
import logging

from bot import logs
from bot.keys.private import generate
from bot.keys.tokens import new_token
from bot.rotation.model import Algorithm
from tests.desk import MONDAY, make_settings


def test_a_line_holds_no_secret_wherever_it_was_put(tmp_path):
    password, token = 'mot de "passé"', new_token(MONDAY)
    key = generate(Algorithm.ED25519).private.decode()
    settings = make_settings(tmp_path, claude={"api_key": password})
    extra = {"cause": [{"url": "http://user:proxy-word@proxy.example"}], "cut": key[:200], "n": 3}
    error = ValueError(f"refused {password}")
    record = logging.getLogger("bot.test").makeRecord(
        "bot.test", logging.ERROR, "", 0, "got %s", (token,), (ValueError, error, None), extra=extra
    )
    line = json.loads(logs.Formatter(settings).format(record))
    assert line | {"timestamp": ""} == {
        "event": "got [removed]",
        "exception": "ValueError: refused [removed]",
        "cause": [{"url": "http://[removed]@proxy.example"}],
        "cut": "[removed]",
        "n": 3,
        "level": "error",
        "logger": "bot.test",
        "timestamp": "",
    }
    assert logs.Formatter(settings, plain=True).format(record).split(" ", 1)[1] == (
        "error bot.test got [removed] cause=[{'url': 'http://[removed]@proxy.example'}]"
        " cut='[removed]' n=3\nValueError: refused [removed]"
    )
