import os

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.jobs.states import JobState
from parsl.providers import PBSProProvider


def test_parsl_runs_an_app_in_a_job_and_cancels_the_job(pbs):
    @parsl.python_app
    def where(number):
        import os

        return os.environ["PBS_JOBID"], number * 2

    paths = f"export PATH={os.environ['PATH']} PYTHONDONTWRITEBYTECODE=1 PYTHONPATH={os.path.dirname(__file__)}"
    provider = PBSProProvider(queue="workq", cpus_per_node=2, worker_init=paths)
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
    with parsl.load(parsl.Config(executors=[executor], usage_tracking=0)):
        job, doubled = where(21).result(timeout=120)
        assert doubled == 42
        assert provider.status([job])[0].state == JobState.RUNNING

    assert pbs.history(job) == "QSDE"
    assert provider.status([job])[0].terminal
    assert pbs.records(job)[-1].get_chunks() == [{"count": "1", "ncpus": 2}]
