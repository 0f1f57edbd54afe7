def test_pbsparse_reads_the_log_whatever_users_put_in_their_text(pbs):
    job = pbs.run("qsub", "-N", "a;b=c\"d'", "-A", "two words; Exit_status=9", "-l", "site=a b", "--", "/bin/true")
    assert pbs.history(job) == "QSE"
    assert pbs.records(job)[-1].Exit_status == "0"


def test_pbsparse_reads_a_release_a_rerun_and_an_array(pbs):
    job = pbs.run("qsub", "-l", "nodes=2:ppn=2,mem=2gb,walltime=10:00", "--", "/bin/sleep", "600")
    pbs.wait_until(lambda: pbs.jobs()[job]["substate"] == 42)
    pbs.run("pbs_release_nodes", "-j", job, "-a")
    pbs.run("qrerun", job)
    pbs.wait_until(lambda: [record.type for record in pbs.records(job)].count("S") == 2)
    pbs.run("qdel", job)
    assert pbs.history(job).replace("Q", "") == "SucRSDE"
    nodes = {record.type: record.get_nodes() for record in pbs.records(job)}
    assert (nodes["u"], nodes["c"], nodes["E"]) == (["n1", "n2"], ["n1"], ["n1", "n2"])
    end = pbs.records(job)[-1]
    assert (end.run_count, end.Resource_List["ncpus"], end.Resource_List["mem"]) == (2, 4, 2)

    array = pbs.run("qsub", "-J", "1-2", "--", "/bin/true")
    assert pbs.history(array.replace("[]", "[2]")).endswith("SE")
