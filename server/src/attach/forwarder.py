# Grapnel's forwarder. `grapnel attach` installs it and `grapnel detach` removes it; edits here are overwritten.
"""Hands each PBS event to Grapnel, answers its questions, and carries out its decision. It holds no policy.

Each message is a line of JSON. An empty line from Grapnel says that it is still at work.
PBS runs this for every event, so it does little at the top level. It keeps to Python 3.6.
"""

import json
import os
import re
import socket
import time
from typing import Any

import pbs

# Filled in when it is installed.
SETTINGS: Any = None

# Otherwise the PBS server is another Grapnel, whose module needs none of the workarounds.
OPENPBS = not hasattr(pbs, "chunks")
NAME_ATTRIBUTES = {"job": "id", "resv": "resvid"}
# Resources whose values cannot hold a comma outside quotes.
UNMISTAKABLE = {"cput", "mem", "mpiprocs", "ncpus", "nodect", "nodes", "place", "select", "vmem", "walltime"}


def plain(value: Any) -> Any:
    """Text, or for resources and variables a dict of texts."""
    if isinstance(value, (list, tuple)):
        return [str(item) for item in value]
    if isinstance(value, int) and not isinstance(value, (bool, pbs.duration)):
        return str(int(value))
    if not hasattr(type(value), "keys"):
        return str(value)
    if not OPENPBS:
        return {name: str(value[name]) for name in list(value.keys())}
    if isinstance(value, dict):
        texts = ((name, str(text)) for name, text in value.items() if text is not None)
        return {name: re.sub(r"""\\([,'"\\])""", r"\1", text) if "\\" in text else text for name, text in texts}
    if not value._has_value:
        # Loading the values costs far more than their text, in which a string could pass for more resources.
        text = str(value)
        pairs = [pair.split("=", 1) for pair in text.split(",")]
        is_clear = all(len(pair) == 2 and pair[0] in UNMISTAKABLE for pair in pairs)
        if is_clear and '"' not in text and "'" not in text and "[" not in text:
            return dict(pairs)
        value["ncpus"]
    entries = values_of(value) + [(name, getattr(value, name)) for name in value._attributes_unknown]
    return {name: str(each) for name, each in entries if each is not None and name[0] != "_"}


def values_of(thing: Any) -> Any:
    """OpenPBS keeps what is set in one dict, which is much quicker than asking for each attribute."""
    stored = getattr(thing, "__pad_values", None) if OPENPBS else None
    if stored is not None:
        return list(stored.items())
    values = ((name, getattr(thing, name, None)) for name in (thing.attributes if OPENPBS else dir(thing)))
    return [(name, value) for name, value in values if not callable(value)]


def describe(kind: str, thing: Any) -> Any:
    if thing is None:
        return None
    attrs = {name: plain(value) for name, value in values_of(thing) if value is not None and name[0] != "_"}
    return {"name": attrs.pop(NAME_ATTRIBUTES.get(kind, "name"), ""), "attrs": attrs}


def answer(question: Any, listed: Any, deadline: float) -> Any:
    """`listed` gathers the objects of all listings. Their keys are their positions in it."""
    verb, kind, subject = question[:3]
    if verb == "column":
        values = (getattr(listed[key], subject, None) for key in question[3])
        return [None if value is None else plain(value) for value in values]
    server = pbs.server()
    if server is None:
        raise OSError("the PBS server does not answer")
    if verb == "find":
        try:
            return describe(kind, server if kind == "server" else getattr(server, kind)(subject))
        except (ValueError, AssertionError):
            return None
    first, owner = len(listed), server.queue(subject) if subject else server
    for thing in getattr(owner, kind + "s")() if owner is not None else ():
        listed.append(thing)
        if time.monotonic() > deadline:
            raise OSError("it took too long")
    return [first, len(listed)]


def connect(home: str, on_host: bool) -> socket.socket:
    """A host that is also the server's needs no Grapnel of its own."""
    path = os.path.join(home, SETTINGS["host_socket"])
    link = socket.socket(socket.AF_UNIX)
    try:
        link.settimeout(SETTINGS["silence"])
        link.connect(path if on_host and os.path.exists(path) else SETTINGS["socket"])
    except OSError:
        link.close()
        raise
    return link


def describe_event(event: Any, name: str, roles: Any, home: str) -> Any:
    subjects = []
    for role, kind, many in roles:
        found = getattr(event, role, None)
        things = [found[key] for key in list(found.keys())] if many and found is not None else [found]
        subjects += [[role, describe(kind, thing)] for thing in things if thing is not None]
    fields = {"requestor": str(event.requestor), "requestor_host": str(event.requestor_host)}
    if name == "movejob":
        fields["src_queue"] = str(event.src_queue)
    host = pbs.get_local_nodename()
    return {"event": {"name": name, "host": host, "home": home, "fields": fields, "subjects": subjects}}


def send(link: socket.socket, message: Any) -> None:
    link.sendall(json.dumps(message, ensure_ascii=False).encode("utf-8", "replace") + b"\n")


def prepare_new_job(job: Any) -> None:
    """Shortens what OpenPBS does after the hook, while Grapnel is at work.

    OpenPBS would load the resources, make each map that a new job cannot have yet, and search it for every resource.
    """
    job.Resource_List["ncpus"]
    stored = getattr(job, "__pad_values", None)
    if stored is None:
        return
    for name in job.attributes:
        if name.startswith(("resource", "Resource_List_", "estimated")) and name not in stored:
            delattr(job, name)


def consult(event: Any, name: str, roles: Any, on_host: bool) -> Any:
    deadline = time.monotonic() + SETTINGS["patience"]
    home = (on_host and pbs.pbs_conf.get("PBS_MOM_HOME")) or pbs.pbs_conf["PBS_HOME"]
    listed: Any = []
    with connect(home, on_host) as link, link.makefile("rb") as lines:
        send(link, describe_event(event, name, roles, home))
        if OPENPBS and name == "queuejob":
            prepare_new_job(event.job)
        while True:
            left = deadline - time.monotonic()
            if left <= 0:
                raise OSError("it took too long")
            link.settimeout(min(left, SETTINGS["silence"]))
            line = lines.readline()
            if line == b"\n":
                continue
            if not line.endswith(b"\n"):
                raise OSError("it closed the connection")
            reply = json.loads(line)
            if "error" in reply:
                raise OSError(reply["error"])
            if "ask" not in reply:
                return reply
            send(link, answer(reply["ask"], listed, deadline))


def assign(thing: Any, name: str, value: Any, is_whole: bool) -> None:
    """OpenPBS wants a value of the attribute's own class, and reads None as an empty text or as 0."""
    if OPENPBS and value is None and name in getattr(thing, "_attributes_unknown", ()):
        del thing._attributes_unknown[name]
        return
    if OPENPBS and value is None and is_whole and name in thing.attributes:
        delattr(thing, name)
        return
    classes = getattr(getattr(type(thing), name, None), "_value_type", None) if OPENPBS else None
    is_map = hasattr(type(thing), "keys")
    if value is not None and name == "queue" and not is_map:
        queue = pbs.server().queue(value)
        if queue is None:
            raise ValueError(f"there is no queue named {value}")
        value = queue
    elif classes and (type(value) is str or (type(value) is int and not issubclass(classes[0], int))):
        value = classes[0](value)
    if is_map:
        thing[name] = value
    else:
        setattr(thing, name, value)


def apply(event: Any, edit: Any, is_whole: bool) -> None:
    verb, role, member, attribute, key, value = edit
    if verb == "add":
        event.vnode_list[member] = pbs.vnode(member)
        return
    thing = getattr(event, role) if member is None else getattr(event, role)[member]
    if verb == "call":
        getattr(thing, attribute)()
    elif verb == "variable":
        if OPENPBS and value is not None:
            value = re.sub(r"""([,'"\\])""", r"\\\1", value)
        if getattr(thing, attribute) is None:
            if OPENPBS and role == "job" and is_whole:
                raise ValueError("it would drop the job's variables, since one is not UTF-8")
            setattr(thing, attribute, pbs.pbs_env({}))
        getattr(thing, attribute)[key] = value
    elif key is None:
        assign(thing, attribute, value, is_whole)
    else:
        assign(getattr(thing, attribute), key, value, is_whole)


def main() -> None:
    event: Any = pbs.event()
    if str(int(event.type)) not in SETTINGS["events"]:
        event.accept()
    name, roles = SETTINGS["events"][str(int(event.type))]
    on_host = name.startswith("exec")
    try:
        decision = consult(event, name, roles, on_host)
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the site's choice holds
        # A reject on a host would requeue, hold or delete a job.
        accepts = on_host or SETTINGS["accept"]
        outcome = "goes on without it" if accepts else "is refused"
        pbs.logmsg(pbs.LOG_WARNING, f"Grapnel gave no answer ({error}), so this {name} {outcome}")
        if accepts:
            event.accept()
        event.reject(f"the site's policy server, Grapnel, gave no answer ({error}): try again later")
    for edit in decision["edits"]:
        try:
            apply(event, edit, name in ("queuejob", "resvsub"))
        except Exception as error:  # noqa: BLE001 - PBS's errors share no base class
            problem = f"PBS does not take the policy's change to {edit[4] or edit[3]}: {error}"
            pbs.logmsg(pbs.LOG_WARNING, problem)
            if not on_host:
                event.reject(decision["reject"] or problem)
    if decision["reject"] is not None:
        event.reject(decision["reject"])
    event.accept()


main()
