"""Health, metrics, the watchdog and the heartbeat."""

import asyncio
import contextlib
import re
import socket
import time
from datetime import datetime

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from prometheus_client.parser import text_string_to_metric_families

from bot import supervision
from bot.agents.upkeep import BACKED_UP
from bot.faults import Unavailable
from bot.rotation import actions as do
from bot.store import marks, runs
from bot.supervision import Loop, Supervisor
from bot.web import heartbeat, metrics
from bot.web.loops import watch_loops
from bot.web.server import Server
from tests.desk import OPERATOR


@contextlib.asynccontextmanager
async def watching(desk, *loops):
    everything = [*loops, *watch_loops(desk.store, loops)]
    running = asyncio.create_task(Supervisor(desk.store, everything).run())
    try:
        yield {loop.name: loop for loop in everything}
    finally:
        running.cancel()
        await asyncio.gather(running, *(one.close() for one in everything), return_exceptions=True)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


async def test_health_gives_each_loops_last_success_and_fails_with_any(site, http):
    [imap] = site.loops
    imap.last_success, imap.failures = 86400, 1
    answer = await http(f"{site.url}/healthz")
    assert answer.status == 200 and '"last_success": "1970-01-02T00:00:00+00:00"' in answer.page
    imap.failures = 3
    assert (await http(f"{site.url}/healthz")).status == 503
    imap.failures, imap.turn_began = 0, time.monotonic() - imap.patience - 1
    assert (await http(f"{site.url}/healthz")).status == 503


async def test_a_port_that_is_taken_is_an_outage_with_its_cause(site):
    with pytest.raises(Unavailable, match=f"{site.settings.web.port}.*in use"):
        await Server(site.store, site.settings.web, []).turn()


async def test_metrics_count_keys_and_queues_and_name_no_partner(site, http):
    site.add("Expired", days=-1)
    site.add("Rehearsal", days=-1, test=True)
    site.act(do.Rotate(site.add("Soon", days=10)))
    site.clock.now = site.clock.now.replace(minute=5)
    page = (await http(f"{site.url}/metrics")).page
    values = {
        (sample.name.removeprefix("releve_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }
    assert values["keys_expired",] == 1
    assert (values["keys_expiring", "7"], values["keys_expiring", "14"]) == (0, 1)
    assert (values["queue_age_seconds", "keys"], values["queue_age_seconds", "mail"]) == (300, 0)
    assert "Soon" not in page


def test_the_sample_alerts_use_metrics_that_exist(make_desk, request):
    desk = make_desk(claude={"api_key": "test-key"})

    def scrape(work):
        marks.put(work.tx, BACKED_UP, work.now.isoformat())
        names = dict.fromkeys(("trigger", "prompt", "version", "model"), "x")
        days = work.now, datetime(2027, 1, 3, 23, tzinfo=work.now.tzinfo)
        runs.add_all(work.tx, [runs.Run(at=at, cost=0.25, **names) for at in days])
        return metrics.exposition(work, [], metrics.Census()).decode()

    page = desk.store.write(scrape)
    assert "releve_model_cost_today_dollars 0.25\n" in page
    used = set(re.findall(r"releve_\w+", (request.config.rootpath / "docs/alerts.yml").read_text()))
    assert used and used <= set(re.findall(r"TYPE (\w+)", page))


@pytest.mark.parametrize("abstract", [False, True])
async def test_the_watchdog_is_fed_until_a_loop_is_stuck(desk, tmp_path, monkeypatch, abstract):
    monkeypatch.chdir(tmp_path)  # A socket's path is short.
    name = f"releve-test-{time.time_ns()}"
    monkeypatch.setenv("NOTIFY_SOCKET", "@" * abstract + name)
    monkeypatch.setenv("WATCHDOG_USEC", "30000")
    monkeypatch.setattr(supervision, "FIRST_PAUSE", 0.01)
    hung, heard = Loop("hung", "imap", asyncio.Event().wait), []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" * abstract + name)
        asyncio.get_running_loop().add_reader(systemd, lambda: heard.append(systemd.recv(99)))
        async with watching(desk, hung) as loops:
            await until(lambda: len(heard) > 3)
            assert heard[:3] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            hung.patience = 0
            await until(lambda: loops["watchdog"].failures)
            heard.clear()
            await until(lambda: desk.journal("service_down"))
        await until(lambda: heard)
        asyncio.get_running_loop().remove_reader(systemd)
    assert heard == [b"STOPPING=1"]
    await desk.settle()
    assert "stuck: hung" in desk.told(OPERATOR)[-1]


async def test_the_heartbeat_stops_in_an_outage_and_never_logs_its_url(
    make_desk, monkeypatch, caplog
):
    monkeypatch.setattr(heartbeat, "SECONDS", 0.01)
    beats = []

    async def monitor(request):
        beats.append(request.path)
        return web.Response(status=500 if len(beats) == 1 else 200)

    imap = Loop("imap", "imap", asyncio.Event().wait, failures=3)
    async with RawTestServer(monitor) as server:
        desk = make_desk(monitoring={"heartbeat_url": str(server.make_url("/secret-path"))})
        async with watching(desk, imap) as loops:
            await until(lambda: loops["heartbeat"].last_success)
            assert beats == []
            imap.failures = 0
            await until(lambda: len(beats) > 1)
    ours = [vars(record) for record in caplog.records if record.name.startswith("bot.")]
    assert [record["cause"] for record in ours] == ["HTTP 500"]
    assert "secret-path" not in str(ours)
