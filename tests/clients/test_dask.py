import os

from dask_jobqueue import PBSCluster
from distributed import Client


def test_dask_computes_on_two_jobs_and_cancels_them(pbs, tmp_path):
    cluster = PBSCluster(
        cores=1,
        memory="1GB",
        queue="workq",
        account="climate",
        walltime="00:10:00",
        log_directory=str(tmp_path / "logs"),
        local_directory=str(tmp_path),
        scheduler_options={"host": "127.0.0.1", "dashboard_address": None},
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard"],
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2, timeout=120)
        ids = set(client.run(lambda: os.environ["PBS_JOBID"]).values())
        assert {name: job["job_state"] for name, job in pbs.jobs().items()} == dict.fromkeys(ids, "R")
        assert sum(client.gather(client.map(lambda number: number**2, range(10)))) == 285

        # No host has room for this one, so only qdel can end it.
        pbs.run("qmgr", "-c", "set node @default resources_available.ncpus=0")
        cluster.scale(jobs=3)
        pbs.wait_until(lambda: len(pbs.jobs()) == 3)
    pbs.wait_until_idle()

    (waiting,) = set(pbs.jobs()) - ids
    assert [record.type for record in pbs.records(waiting)][:2] == ["Q", "D"]
    for job in ids:
        assert pbs.history(job) in ("QSE", "QSDE")
        end = pbs.records(job)[-1]
        assert (end.jobname, end.account, end.Resource_List["walltime"]) == ("dask-worker", "climate", 600)
