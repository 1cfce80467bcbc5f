"""A whole rotation: the real daemon and commands, Dovecot over TLS, SMTP and OpenSSH."""

import asyncio
import json
import signal
import subprocess

from bot.demo.mail_servers import mail_servers, reply_to
from bot.keys.public import PublicKey
from bot.keys.tokens import TOKEN
from tests.daemon import Installation
from tests.desk import PEOPLE, body
from tests.servers.dovecot import dovecot
from tests.servers.openssh import OpenSSH


async def test_a_table_goes_in_and_a_proven_approved_key_comes_out(tmp_path, releve):
    async def command(*arguments, **options):
        return await asyncio.to_thread(releve, *arguments, **options)

    job_key = tmp_path / "job.key"
    job_key.touch(0o600)
    with dovecot() as imap, OpenSSH(tmp_path / "partner") as sshd:
        login = f"{sshd.host};{sshd.port};{sshd.account}"
        (tmp_path / "partners.csv").write_text(
            "Partenaire;Email contact;Date expiration;Hôte;Port;Compte\n"
            f"Société Épsilon;sftp@epsilon.example;1/1/2020;{login}\n"
        )
        async with mail_servers() as mail:
            installation = Installation(
                tmp_path,
                people=PEOPLE,
                mail=mail.settings | {"imap": imap.imap},
                network=imap.network,
                activation={"default_target": "job"},
                targets={"job": {"kind": "key_file", "path": "job.key"}},
            )
            await command("import", "partners.csv")
            async with installation.running() as daemon:
                assert "déjà" in (await command("run", ok=False)).stderr
                await command("scan")
                first = await mail.outgoing.wait_for("sftp@epsilon.example", seconds=60)
                key = PublicKey.from_line(next(first.iter_attachments()).get_content())
                assert key.bits == 4096

                sshd.accept(key)
                imap.deliver(reply_to(first, "C'est installé."))
                request = await mail.outgoing.wait_for(
                    "approver@team.example", lambda sent: TOKEN.search(sent["Subject"])
                )
                assert "prouvée par une vraie connexion" in body(request)
                assert job_key.read_bytes() == b""

                imap.deliver(reply_to(request, "Bonjour,\n\nOUI"))
                await mail.outgoing.wait_for(
                    "sftp@epsilon.example", lambda sent: "retirer notre ancienne clé" in body(sent)
                )
                daemon.send_signal(signal.SIGTERM)
                assert await daemon.wait() == 0

        (tmp_path / "known_hosts").write_text(f"[{sshd.host}]:{sshd.port} {sshd.host_key.line}\n")
        options = ["-F", "none", "-oIdentitiesOnly=yes", "-oUserKnownHostsFile=known_hosts"]
        login = ["-i", job_key, "-P", str(sshd.port), f"{sshd.account}@{sshd.host}"]
        sftp = ["sftp", "-b", "-", *options, *login]
        subprocess.run(sftp, input=b"put partners.csv\n", cwd=tmp_path, check=True)
        assert (sshd.files / "partners.csv").exists()

    status = json.loads(releve("status", "--json").stdout)
    assert (status["status"], status["approval"]) == ("activated", "approved")
    assert (status["confirmation"], status["active_key"]) == ("proven", key.fingerprint)
    releve("audit", "verify")
