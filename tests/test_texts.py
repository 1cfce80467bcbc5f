"""Every text exists in both languages, with the same facts."""

import re
from pathlib import Path

import pytest
from jinja2 import Environment, meta

import bot
from bot.locales.texts import catalogue

SOURCE = Path(bot.__file__).parent
TOPICS = sorted(path.stem for path in (SOURCE / "locales/texts").glob("*.toml"))


def facts_in(template):
    jinja = Environment()
    jinja.filters |= dict.fromkeys(("day", "moment", "shell", "de"), str)
    return meta.find_undeclared_variables(jinja.parse(template)) - {"t"}


@pytest.mark.parametrize("topic", TOPICS)
def test_french_and_english_use_the_same_facts(topic):
    texts = catalogue(topic)
    assert [
        name for name, text in texts.items() if facts_in(text["fr"]) != facts_in(text["en"])
    ] == []


def test_each_mail_template_has_its_translation():
    def templates(language):
        folder = SOURCE / "locales/mail" / language
        return {
            path.relative_to(folder): facts_in(path.read_text()) for path in folder.rglob("*.txt")
        }

    assert templates("fr") == templates("en")


def test_each_code_in_the_source_has_a_text():
    code = re.compile(r'\b(?:t|texts|Refusal|News)\(\s*"([a-z_]+)\.([a-z_0-9]+)"[,)]')
    event = re.compile(r'\.record\(\s*"([a-z_]+)"')
    source = "".join(path.read_text() for path in SOURCE.rglob("*.py"))
    used = {*code.findall(source), *(("journal", name) for name in event.findall(source))}
    assert len(used) > 200
    assert [(topic, name) for topic, name in used if name not in catalogue(topic)] == []
