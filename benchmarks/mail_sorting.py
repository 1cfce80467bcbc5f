"""Sorting and reply splitting on a labelled corpus, and the time that reading takes.

    python -m benchmarks.mail_sorting [CORPUS] [--misses]

CORPUS holds `mail/labels.tsv` (file, kind) and `replies/expected.jsonl` (file, keeps, drops).
Without it, only the timings on generated mails are printed.
"""

import argparse
import csv
import json
import random
import time
import timeit
from email.message import EmailMessage
from functools import partial
from pathlib import Path

from bot.keys.redact import redact
from bot.mail.incoming import read
from bot.mail.machines import Kind

SIZES = (15_000, 60_000)
PLACES = {
    "text": "Subject: Fwd: x\n\nOUI\n",
    "HTML": "Content-Type: text/html\n\n",
    "a bounce": "From: mailer-daemon@relay.example\n\n",
    "an absence": "Auto-Submitted: auto-replied\n\nAbsent ",
    "a sender": "From: ",
    "a subject": "Subject: ",
    "a type": "Content-Type: text/plain; a=",
}
UNITS = [
    *" \n>-<(;aA1",
    *('";', "<a ", "<!--", "<style ", "<blockquote>", "&#1", "a@", "a.", "=?a?q?", "[a] ", "> \n"),
    *("De : a\n", "Le 1 \n", "retour ", "ticket ", "AAAAB3NzaC1yc2E ", "ssh-rsa ", "MFT-1"),
    *("BEGIN PUBLIC KEY ", "BEGIN PRIVATE KEY ", "END PRIVATE KEY ", "b3BlbnNzaC1rZXktdjEA "),
]


def sorting(folder):
    with (folder / "labels.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    mails = [(folder / row["file"]).read_bytes() for row in rows]
    started = time.process_time()
    kinds = [read(raw).kind for raw in mails]
    seconds = time.process_time() - started
    pairs = [(row["kind"], kind) for row, kind in zip(rows, kinds, strict=True)]
    figures = {
        "Machine mail caught": share(got != Kind.HUMAN for want, got in pairs if want != "human"),
        "People's mail kept": share(got == Kind.HUMAN for want, got in pairs if want == "human"),
        "Exact kind": share(want == got for want, got in pairs),
        "CPU for one corpus mail": f"{seconds / len(mails) * 1000:.1f} ms",
    }
    misses = [
        f"{row['file']}: {want}, read as {got}"
        for row, (want, got) in zip(rows, pairs, strict=True)
        if want != got
    ]
    return figures, misses


def splitting(folder):
    right = {}
    for line in (folder / "expected.jsonl").read_text().splitlines():
        case = json.loads(line)
        text = read(as_mail(folder / case["file"])).new_text
        kept = all(words in text for words in case["keeps"])
        right[case["file"]] = kept and not any(words in text for words in case["drops"])
    misses = [f"{file}: split wrongly" for file, good in right.items() if not good]
    return {"Replies split rightly": share(right.values())}, misses


def as_mail(path):
    if path.suffix == ".eml":
        return path.read_bytes()
    subtype = "html" if path.suffix == ".html" else "plain"
    return f"Content-Type: text/{subtype}; charset=utf-8\n\n".encode() + path.read_bytes()


def timings():
    mail = EmailMessage()
    mail["From"] = "contact@partner.example"
    mail.set_content("Bonjour,\n\nLa clé est installée.\n\n" + "> Une ligne citée.\n" * 40)
    reply = mail.as_bytes()
    mail.add_attachment(random.Random(0).randbytes(25 * 2**20), "application", "pdf")
    large = mail.as_bytes()
    line = "The login to sftp.partner.example was refused for the account payments."
    return {
        "CPU for a short reply": f"{cpu(lambda: read(reply), 500) * 1000:.2f} ms",
        "CPU for a mail with a 25 MB file": f"{cpu(lambda: read(large), 1):.1f} s",
        "CPU to redact a journal line": f"{cpu(lambda: redact(line), 20_000) * 1e6:.1f} µs",
    }


def growth():
    """The worst ratio of times for four times the input: 4 is linear, 16 quadratic."""
    ratios = {}
    for place, head in PLACES.items():
        for unit in UNITS:
            small, large = (
                min(cpu(partial(read, raw), 1) for _ in range(2))
                for raw in ((head + unit * (size // len(unit))).encode() for size in SIZES)
            )
            ratios[f"{unit!r} in {place}"] = large / max(small, 0.002)
    worst = max(ratios, key=ratios.get)
    name = f"Time for 4 times the input, worst of {len(ratios)} hostile shapes"
    return {name: f"× {ratios[worst]:.1f}"}, [f"slowest growth: {worst}"]


def cpu(work, times):
    return timeit.timeit(work, timer=time.process_time, number=times) / times


def share(results):
    results = list(results)
    return f"{sum(results)} of {len(results)} ({sum(results) / len(results):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--misses", action="store_true", help="list the files read wrongly")
    arguments = parser.parse_args()
    results = []
    if arguments.corpus:
        results = [sorting(arguments.corpus / "mail"), splitting(arguments.corpus / "replies")]
    print("| Measure | Result |\n| --- | --- |")
    results += [(timings(), []), growth()]
    for figures, _ in results:
        for name, figure in figures.items():
            print(f"| {name} | {figure} |")
    if arguments.misses:
        print("", *(miss for _, misses in results for miss in misses), sep="\n")


if __name__ == "__main__":
    main()
