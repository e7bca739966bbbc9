"""`surrogate scheduler` and `surrogate workers`, with runs on them and their dashboard."""

import json
import re
import socket
import ssl
import stat

import psutil
import pytest
from distributed import Client, Security

from surrogate_core.core.errors import InputError
from surrogate_core.execution.cluster.shared import connect

FILE = ("--scheduler-file", "scheduler.json")


@pytest.fixture
def cluster(lab):
    scheduler = lab.start("surrogate", "scheduler", "scheduler.json", "--host", "127.0.0.1")
    workers = lab.start("surrogate", "workers", "scheduler.json", "--workers", 2)
    lab.wait_until((lab.folder / "scheduler.json").exists)
    return scheduler, workers


def listening(lab):
    sockets = (each for process in lab.processes() for each in process.net_connections())
    return {each.laddr for each in sockets if each.status == "LISTEN"}


def bars(browser, output):
    """Open the dashboard, and return a function that gives each bar's finished part by label."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.goto(re.search(r"http://127.0.0.1:\d+/status", output)[0])
    script = """() => {
        const models = [...(window.Bokeh?.documents[0]?.all_models ?? [])];
        const plot = models.find(model => model.name == "task_progress");
        const labels = plot?.renderers.find(({glyph}) => glyph.text && glyph.x.field == "left");
        if (!labels) return {};
        const bars = labels.data_source.data, names = bars[labels.glyph.text.field];
        return Object.fromEntries([...names].map((name, i) => [name, bars.memory[i]]));
    }"""
    return lambda: page.evaluate(script)


def test_only_a_client_with_the_private_keys_is_served(lab, cluster):
    assert stat.S_IMODE((lab.folder / "scheduler.json.pem").stat().st_mode) == 0o600
    address = json.loads((lab.folder / "scheduler.json").read_text())["address"]
    port = int(address.removeprefix("tls://127.0.0.1:"))

    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    with (
        socket.create_connection(("127.0.0.1", port), timeout=30) as plain,
        anonymous.wrap_socket(plain) as stream,
        pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
    ):
        stream.recv(1)

    # These trust the scheduler, so it is the scheduler that refuses them.
    other = Security.temporary()
    other.tls_ca_file = str(lab.folder / "scheduler.json.pem")
    for where, security in ((address, other), (f"tcp://127.0.0.1:{port}", None)):
        with pytest.raises(OSError, match=r"(?i)timed out|closed|certificate"):
            Client(where, security=security, timeout=2, set_as_default=False)

    assert "is running" in lab.run("surrogate", "scheduler", "scheduler.json", expect=2)
    (lab.folder / "scheduler.json.pem").chmod(0o644)
    assert "Other users can read" in lab.run(*lab.RUN, *FILE, expect=2)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "no scheduler file"),
        ("[]", "not a Dask scheduler file"),
        ('{"address": "tcp://127.0.0.1:1"}', "does not use TLS"),
        ('{"address": "tls://127.0.0.1:1"}', "no TLS keys"),
    ],
)
def test_a_bad_scheduler_file_is_named(tmp_path, content, words):
    if content:
        (tmp_path / "dask.json").write_text(content)
    with pytest.raises(InputError, match=words) as raised, connect(tmp_path / "dask.json"):
        pass
    assert "dask.json" in str(raised.value)


def test_one_dashboard_covers_all_of_snakemake_s_shards(lab, cluster, browser, undisturbed):
    lab.hold()
    config = ("scheduler_file=scheduler.json", "dashboard=true", "shards=2")
    run = lab.start(*lab.SNAKEMAKE, *config, "--cores", 2)
    lab.held(2)
    (address,) = set(re.findall(r"ssh -N -L (\d+):127.0.0.1:\1 \S+@\S+", run.output()))
    shown = bars(browser, run.output())
    lab.wait_until(lambda: list(shown()) == ["walk/one\N{HYPHEN}step"], seconds=30)
    assert ("127.0.0.1", int(address)) in listening(lab)
    assert {each.ip for each in listening(lab)} == {"127.0.0.1"}

    lab.release()
    assert run.wait(120) == 0, run.output()
    lab.assert_finished_like(undisturbed, repeated=0)
    assert len(list((lab.folder / "results/study/journal").iterdir())) == 2  # one for each worker

    cluster[0].terminate()
    assert [each.wait(60) for each in cluster] == [0, 0]
    lab.wait_until(lambda: not lab.processes(), seconds=30)
    assert not list(lab.folder.glob("*scheduler.json*"))


def test_a_local_dashboard_shows_whole_names_on_loopback_only(lab, browser):
    study = lab.folder / "study.yaml"
    study.write_text(study.read_text().replace("walk:", "a_walk_with_a_long_name:"))
    lab.hold()
    run = lab.start(*lab.RUN, "--workers", 2, "--dashboard")
    lab.held(2)
    shown = bars(browser, run.output())
    # Six trials are done, but a stalled batch has not yet told of its own.
    label = "a_walk_with_a_long_name/one\N{HYPHEN}step"
    lab.wait_until(lambda: shown().get(label) in range(2, 7), seconds=30)
    assert {each.ip for each in listening(lab)} == {"127.0.0.1"}
    lab.release()
    assert run.wait(60) == 0


def test_a_cluster_that_outlives_its_runs_follows_their_edits_and_deaths(lab, cluster, undisturbed):
    lab.hold()
    run = lab.start(*lab.RUN, *FILE)
    stalled = lab.held(2)
    run.kill()
    lab.wait_until(lambda: not any(map(psutil.pid_exists, stalled)), seconds=30)
    lab.release()
    lab.run(*lab.RUN, *FILE)
    lab.assert_finished_like(undisturbed, repeated=2)

    plugin = lab.folder / "gated.py"
    plugin.write_text(plugin.read_text().replace("1e-3", "0"))
    lab.run(*lab.RUN, *FILE)
    assert (lab.results().f_final == lab.results().f_start).all()


def test_workers_of_a_requeued_job_wait_for_the_new_scheduler(lab):
    file = lab.folder / "scheduler.json"
    scheduler = ("surrogate", "scheduler", file, "--host", "127.0.0.1")
    old = lab.start(*scheduler)
    lab.wait_until(file.exists)
    old.kill()
    workers = lab.start("surrogate", "workers", file, "--workers", 1)
    lab.wait_until(lambda: psutil.Process(workers.pid).net_connections("unix"))  # its event loop
    stale = file.read_text()
    new = lab.start(*scheduler)
    lab.wait_until(lambda: "Scheduler at" in new.output())
    assert file.read_text() != stale
    with connect(file) as client:
        client.wait_for_workers(1, timeout=45)
