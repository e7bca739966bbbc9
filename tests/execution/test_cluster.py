import os
import subprocess
import sys


def test_the_cluster_listens_on_loopback_only_under_tls_and_serves_no_pages():
    # In a process of its own, so that every listening socket found is the cluster's.
    program = """
import os, urllib.error, urllib.request, psutil
from surrogate_core.execution.cluster.local import local_cluster

with local_cluster(2) as client:
    workers = client.run(os.getpid)
    assert len({os.getpid(), *workers.values()}) == 3
    assert all(a.startswith("tls://127.0.0.1:") for a in [client.scheduler.address, *workers])
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    page = f"http://127.0.0.1:{client.cluster.scheduler.http_server.port}/info/main/logs.html"
    try:
        urllib.request.urlopen(page)
    except urllib.error.HTTPError as error:
        assert error.code == 404
    else:
        raise AssertionError("the scheduler serves its logs")
"""
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=120)
