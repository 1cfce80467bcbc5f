"""The short form of `python -m benchmarks.crash`."""

from tests.crash.storm import weather


async def test_kills_faults_and_a_full_disk_lose_nothing_and_double_nothing(tmp_path):
    counts = await weather(tmp_path, kills=14, seed=1)
    del counts["mails sent"], counts["mails resent, with the same Message-ID"]
    assert {name: count for name, count in counts.items() if count} == {
        "rotations": 5,
        "activations": 4,
    }
