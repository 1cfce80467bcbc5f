import gzip
import pickle
import random
from dataclasses import astuple

import pytest

from bot.mail import limits
from bot.mail.incoming import read
from bot.mail.limits import PastLimits
from tests.reading.samples import OTHER, forwarding, mail, private_file, with_file, zipped
from tests.reading.test_keys_in_mail import WAYS
from tests.reading.test_own_words import HISTORIES
from tests.reading.test_sorting import MACHINES

MULTIPART = b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n"
SPLINTERS = [
    *(
        b"\0",
        b"\xff",
        b"\n",
        b"\r",
        b"\n\n",
        b'"',
        b"(",
        b"<",
        b"=",
        b";",
        b"--",
        b"&#",
        b"9" * 5000,
    ),
    *(
        b"=?utf-7?q?+2AA-?=",
        b"=?x?b?=?=",
        b"; charset=idna",
        b"; charset=hex",
        b"; name*0*=a; name*=b",
    ),
    *(b"\nContent-Type: message/rfc822\n", b"\nContent-Transfer-Encoding: x-uuencode\n"),
    *(b"AAAAB3NzaC1yc2E", b"b3BlbnNzaC1rZXktdjE", b"MC4CAQAwBQYDK2V", b"Private-Lines:"),
]


def nested_zip():
    content = b"x"
    for _ in range(limits.MAX_DEPTH + 1):
        content = zipped(inner=content)
    return content


PAST = {
    "too_large": lambda: bytes(limits.MAX_BYTES + 1),
    "too_many_lines": lambda: b"\n" * (limits.MAX_LINES + 1),
    "too_many_parts": lambda: MULTIPART % (0, 0) + b"\nx\n--0\n" * 5000,
    "too_many_parts, archived": lambda: with_file(
        zipped(**dict.fromkeys(map(str, range(1001)), ""))
    ),
    "too_deep": lambda: b"".join(MULTIPART % (n, n) for n in range(5000)),
    "too_deep, in mails": lambda: b"Content-Type: message/rfc822\n\n" * 5000,
    "too_deep, in archives": lambda: with_file(nested_zip()),
}


@pytest.mark.parametrize("name", PAST)
def test_a_mail_past_a_limit_is_refused_with_the_reason(name):
    with pytest.raises(PastLimits) as refusal:
        read(bytes(PAST[name]()))
    assert pickle.loads(pickle.dumps(refusal.value)).code == f"sorting.{name.split(',')[0]}"


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(zeros=content)])
def test_an_archive_is_not_unpacked_past_the_limit(pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED", 2**20)
    with pytest.raises(PastLimits, match="unpacks_too_large"):
        read(bytes(with_file(pack(bytes(2**21)))))


def test_a_long_chain_of_forwards_is_within_the_limits():
    message = with_file(OTHER.line.encode())
    for _ in range(10):
        message = forwarding(message)
    found = read(bytes(message))
    assert found.keys == (OTHER,)
    assert pickle.loads(pickle.dumps(found)) == found


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        start = chance.randrange(len(data) + 1)
        other = chance.randrange(len(data) + 1)
        insert = chance.choice([chance.choice(SPLINTERS), data[other:][:60], chance.randbytes(1)])
        data[start : start + chance.choice([0, 1, len(insert), 40])] = insert
    return bytes(data)


def fuzz(rounds, seed):
    chance = random.Random(seed)
    texts = (OTHER.line, private_file("ed25519", "PKCS8"))
    messages = [send(text) for send in WAYS.values() for text in texts]
    messages += [mail(history) for history in HISTORIES.values()]
    seeds = [bytes(message) for message in (*messages, *(m for _, m in MACHINES.values()))]
    archive = zipped(key=texts[1], notes=texts[0])
    for number in range(rounds):
        raw = mutated(chance.choice(seeds), chance)
        yield bytes(with_file(mutated(archive, chance))) if number % 8 == 0 else raw


def test_no_damaged_mail_crashes_the_reader_or_gives_text_that_cannot_be_stored():
    for raw in fuzz(1500, seed=4):
        try:
            found = read(raw)
        except PastLimits as refusal:  # A damaged archive may claim any size.
            assert refusal.code == "sorting.unpacks_too_large"
            continue
        assert found.private_key == (found.stored != raw), raw
        texts = [value for value in astuple(found) if isinstance(value, str)]
        assert b"\0" not in "".join([*texts, *found.thread]).encode(), raw
