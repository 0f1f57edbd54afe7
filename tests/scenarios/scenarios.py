"""The Python side of tests/tests/engines.rs. The hook's name, up to a dash, chooses the scenario."""

import grp
import os
import pwd
import time

import pbs

e, server = pbs.event(), pbs.server()


def say(*words):
    pbs.logmsg(pbs.LOG_DEBUG, "SAY " + " ".join("-" if word is None else str(word) for word in words))


def names(objects):
    return ",".join(sorted(str(each) for each in objects))


def works(action):
    try:
        action()
    except Exception:
        return False
    return True


def announce():
    members = "job job_o resv resv_o vnode vnode_o management vnode_list vnode_list_fail job_list".split()
    say(e.name, *(member for member in members if hasattr(e, member)), e.type == getattr(pbs, e.name.upper()))


def verdicts():
    name = e.job.Job_Name
    e.warn(f"looked at {name}")
    if name == "bad":
        e.reject("a bad name")
    if name == "early":
        e.accept()
    e.job.project = "reached"


def edit():
    job, wanted = e.job, e.job.Resource_List
    values = names(value for _, value in wanted.items())
    say(job.Job_Name, job.Priority + 1, bool(job.Rerunable), job.Account_Name, job.project, job.queue_name, values)
    job.Job_Name, job.Priority, job.Rerunable, job.Account_Name = "edited", 9, True, None
    job.queue = server.queue("other")
    wanted["walltime"], wanted["mem"] = wanted["walltime"] + 60, wanted["mem"] * 2
    wanted["ncpus"], wanted["site"] = 3, None
    job.Variable_List["COPY"], job.Variable_List["GONE"] = job.Variable_List["KEPT"] + ",x y", None
    say(job.queue_name, job.queue.name, wanted["site"], job.Variable_List.get("GONE"))


def mistakes():
    job = e.job
    say(
        works(lambda: job.colour),
        works(lambda: setattr(job, "Priority", "high")),
        works(lambda: setattr(job, "job_state", 1)),
        works(lambda: job.Resource_List.__setitem__("colour", "red")),
        works(lambda: e.resv),
        works(lambda: setattr(server, "comment", "mine")),
        works(lambda: job.rerun()),
    )
    job.project = "lost"
    if job.Job_Name == "fail":
        job.Resource_List["ncpus"] = "many"


def amounts():
    mem, walltime = e.job.Resource_List["mem"], e.job.Resource_List["walltime"]
    say(mem > pbs.size("1gb"), mem == pbs.size("1536mb"), mem + pbs.size("1mb"), mem - pbs.size("1gb"), int(mem))
    say(walltime, walltime < pbs.duration("2:00:00"), int(walltime + pbs.duration("10:00")), int(walltime))


def selects():
    select = e.job.translate_nodes()
    chunks = pbs.chunks(f"{select}+mem=1gb:ncpus=1")
    say(select, len(chunks), chunks[0].count, chunks[0].resources["ncpus"], chunks[1].count)
    chunks[0].count, chunks[1].resources["arch"] = 3, "linux"
    del chunks[0].resources["mpiprocs"]
    e.job.Resource_List["select"] = pbs.select(chunks)
    small = pbs.select("3:ncpus=1+10:ncpus=2")
    say(small.increment_chunks(1), small.increment_chunks({0: 0, 1: "25%"}))


def placement():
    for share in e.job.exec_vnode.chunks:
        say(share.vnode_name, share.chunk_resources["ncpus"])


def queries():
    if e.job.Job_Name != "ask":
        return
    ncpus, resvs = sum(job.Resource_List["ncpus"] for job in server.jobs()), list(server.resvs())
    say(server.name, server.default_queue, names(server.queues()), names(server.vnodes()), len(resvs), ncpus)
    queue = server.queue("other")
    job = next(iter(queue.jobs()))
    say(queue.resources_max["mem"], job.Job_Name, job.job_state == pbs.JOB_STATE_HELD, job.queue, job.is_checkpointed())
    say(
        server.job(job.id).Job_Name, queue.job(job.id).Job_Name, server.queue("workq").job(job.id), server.queue("none")
    )
    say(server.vnode("n2").resources_available["ncpus"], server.resv(resvs[0].resvid).Reserve_Name)
    server.scheduler_restart_cycle()


def surroundings():
    with open(pbs.hook_config_filename) as config:
        say(config.read(), pbs.pbs_conf["PBS_SERVER"], pbs.get_local_nodename(), time.time() > 1700000000)
    stranger = works(lambda: pwd.getpwnam("no such user")) or None
    root = pwd.getpwnam("root")
    say(root.pw_uid, pwd.getpwuid(0).pw_name, grp.getgrgid(0).gr_name, stranger, os.getgrouplist("root", 0)[0])
    say(len(pwd.getpwall()) > 0, len(grp.getgrall()) > 0)
    pbs.logjobmsg("7.head", "about a job")


def launch():
    say(e.progname, "|".join(e.argv), e.env["PBS_JOBNAME"])
    e.progname, e.env["ADDED"] = "/bin/sh", "by hook"
    e.argv = ["sh", "-c"]
    e.argv.append('echo "$ADDED"')


def vnodes():
    host = pbs.get_local_nodename()
    if host != "n1":
        return
    e.vnode_list[host].comment = "checked"
    e.vnode_list[host].state = pbs.ND_OFFLINE
    part = pbs.vnode("n1[0]")
    part.resources_available["ncpus"] = 2
    e.vnode_list["n1[0]"] = part


def states():
    if e.vnode.state == pbs.ND_OFFLINE:
        say(e.vnode, int(e.vnode_o.state), names(e.vnode.extract_state_strs()), names(e.vnode.extract_state_ints()))


def usage():
    say(pbs.get_local_nodename(), e.job.in_ms_mom())
    e.job.resources_used["units"] = 1 if e.job.in_ms_mom() else 10


def files():
    say(e.job.stdout_file(), e.job.stderr_file())


def fate():
    if e.job.Job_Name == "delete":
        e.job.delete()
    elif e.job.run_count == 1:
        e.job.rerun()
    else:
        return
    e.reject("not now")


def prune():
    if e.job.in_ms_mom():
        say(e.job.release_nodes(keep_select="2:ncpus=8").exec_vnode)


def release():
    say(e.cause, ",".join(e.release_vnodes), e.keep_hosts)
    e.release_vnodes = ["n2"]


def reservation():
    say(int(e.resv.effective_duration), e.resv.effective_end - e.resv.effective_start)
    if e.type == pbs.RESVSUB:
        say(e.resv.translate_nodes())
        e.resv.Reserve_Name = "edited"
    else:
        e.prefer_release = ["n1"]


def management():
    directive = e.management
    if directive.objname == "workq":
        setting = directive.attribs[0]
        is_set, is_queue = directive.cmd == pbs.MGR_CMD_SET, directive.objtype == pbs.MGR_OBJ_QUEUE
        say(is_set, is_queue, setting.name, setting.resource, setting.value)


def fresh():
    globals()["SEEN"] = globals().get("SEEN", 0) + 1
    say(globals()["SEEN"])


def hog():
    kept = []
    while e.job.Job_Name == "hog":
        kept.append("x" * (1 << 20) + str(len(kept)))


def tag():
    e.job.project = f"{e.job.project or ''}python."


globals()[e.hook_name.split("-")[0]]()
