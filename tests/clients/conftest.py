import json
import os
import subprocess
import time

import pytest
from pbsparse import get_pbs_records


class Pbs:
    """A running server, seen through the PBS commands on PATH."""

    def __init__(self, home):
        self.home = home

    def run(self, *argv):
        return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def wait_until(self, holds):
        deadline = time.monotonic() + 120
        while not holds():
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.1)

    def jobs(self):
        return json.loads(self.run("qstat", "-xf", "-F", "json")).get("Jobs", {})

    def wait_until_idle(self):
        self.wait_until(lambda: not self.run("qselect"))

    def records(self, job=None):
        """The accounting log, as pbsparse reads it."""
        files = sorted((self.home / "server_priv/accounting").iterdir())
        records = [record for file in files for record in get_pbs_records(file, process=True)]
        return [record for record in records if job in (None, record.id)]

    def history(self, job):
        """The types of a job's records, once it has ended."""
        self.wait_until(lambda: any(record.type == "E" for record in self.records(job)))
        return "".join(record.type for record in self.records(job))


@pytest.fixture
def pbs(tmp_path, monkeypatch):
    grapnel, cluster = os.environ["GRAPNEL"], Pbs(tmp_path / "home")
    cluster.run(grapnel, "links", tmp_path / "bin")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("PBS_CONF_FILE", str(cluster.home / "pbs.conf"))
    with subprocess.Popen([grapnel, "server", "--home", cluster.home, "--name", "head", "--hosts", "2"]) as server:
        try:
            cluster.wait_until(
                lambda: subprocess.run(["qstat", "-B"], capture_output=True, check=False).returncode == 0
            )
            cluster.run("qmgr", "-c", "set server job_history_enable=true")
            cluster.run("qmgr", "-c", "set node @default resources_available.ncpus=4,resources_available.mem=8gb")
            yield cluster
        finally:
            server.terminate()
