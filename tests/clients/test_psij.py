from datetime import timedelta

import pytest
from psij import Job, JobExecutor, JobSpec, JobState, ResourceSpecV1
from psij.executors.batch.pbs import PBSExecutorConfig

PATIENCE = timedelta(seconds=120)


@pytest.fixture
def submit(pbs, tmp_path):
    config = PBSExecutorConfig(work_directory=tmp_path, queue_polling_interval=1, initial_queue_polling_delay=0)
    # This is the PBS Pro executor. Its alias "pbspro" is declared, but this release does not register it.
    executor = JobExecutor.get_instance("pbs", config=config)

    def submit(script, **spec):
        job = Job(JobSpec(executable="/bin/sh", arguments=["-c", script], **spec))
        executor.submit(job)
        return job

    return submit


def test_psij_sees_a_job_on_two_hosts_complete(pbs, submit, tmp_path):
    resources = ResourceSpecV1(node_count=2, processes_per_node=2, exclusive_node_use=True)
    job = submit('cat "$PBS_NODEFILE"', name="hosts", resources=resources, stdout_path=tmp_path / "hosts")
    assert job.wait(PATIENCE).state == JobState.COMPLETED
    assert (tmp_path / "hosts").read_text().split() == ["n1", "n1", "n2", "n2"]
    assert pbs.history(job.native_id) == "QSE"
    assert pbs.records(job.native_id)[-1].get_nodes() == ["n1", "n2"]


def test_psij_sees_a_job_fail(submit):
    status = submit("exit 3").wait(PATIENCE)
    assert (status.state, status.exit_code) == (JobState.FAILED, 3)


def test_psij_cancels_a_running_job(pbs, submit):
    job = submit("sleep 600")
    assert job.wait(PATIENCE, [JobState.ACTIVE]).state == JobState.ACTIVE
    pbs.wait_until(lambda: pbs.jobs()[job.native_id]["substate"] == 42)
    job.cancel()
    # PSI/J says CANCELED only of a job that ignored SIGTERM, on OpenPBS too.
    assert job.wait(PATIENCE).state == JobState.FAILED
    assert pbs.history(job.native_id) == "QSDE"
    assert pbs.records(job.native_id)[-1].Exit_status == "271"
