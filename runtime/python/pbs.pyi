"""The pbs module, as Grapnel's Python hooks see it.

Generated from the tables of hook-api. To write it again:
UPDATE_GENERATED=1 cargo test -p grapnel-python --test stub
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, NoReturn, Protocol, Self, TypeAlias, TypeVar, overload

_Item_co = TypeVar("_Item_co", covariant=True)
_Size: TypeAlias = size | int | str

hook_config_filename: str | None
pbs_conf: dict[str, str]

def event() -> _event: ...
def server() -> _server: ...
def now() -> int: ...
def logmsg(loglevel: int, message: object) -> None: ...
def logjobmsg(jobid: object, message: object) -> None: ...
def get_local_nodename() -> str: ...
def get_pbs_conf() -> dict[str, str]: ...
def get_hook_config_file() -> str | None: ...
def reboot(reboot_cmd: str = "") -> NoReturn: ...
def chunks(spec: str | None) -> list[chunk]: ...
def to_bytes(size: _Size) -> int: ...
def size_to_kbytes(size: _Size) -> int: ...

class EventIncompatibleError(AttributeError): ...
class UnsetAttributeNameError(Exception): ...
class UnsetResourceNameError(Exception): ...
class BadAttributeValueError(Exception): ...
class BadAttributeValueTypeError(Exception): ...
class BadResourceValueError(Exception): ...
class BadResourceValueTypeError(Exception): ...

class size:
    def __new__(cls, value: _Size) -> Self: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __lt__(self, other: _Size | float, /) -> bool: ...
    def __le__(self, other: _Size | float, /) -> bool: ...
    def __gt__(self, other: _Size | float, /) -> bool: ...
    def __ge__(self, other: _Size | float, /) -> bool: ...
    def __add__(self, other: _Size, /) -> size: ...
    def __radd__(self, other: _Size, /) -> size: ...
    def __sub__(self, other: _Size, /) -> size: ...
    def __rsub__(self, other: _Size, /) -> size: ...
    def __mul__(self, factor: float, /) -> size: ...
    def __rmul__(self, factor: float, /) -> size: ...
    def __mod__(self, other: _Size, /) -> size: ...
    @overload
    def __truediv__(self, other: float, /) -> size: ...
    @overload
    def __truediv__(self, other: size | str, /) -> float: ...
    @overload
    def __floordiv__(self, other: float, /) -> size: ...
    @overload
    def __floordiv__(self, other: size | str, /) -> int: ...

class duration(int):
    def __new__(cls, value: object) -> Self: ...
    def __lt__(self, other: float | str, /) -> bool: ...
    def __le__(self, other: float | str, /) -> bool: ...
    def __gt__(self, other: float | str, /) -> bool: ...
    def __ge__(self, other: float | str, /) -> bool: ...

class pbs_bool(int): ...
class vnode_state(int): ...

class pbs_env(dict[str, str]):
    def __init__(self, entries: Mapping[str, object] | str = ...) -> None: ...
    def __setitem__(self, name: str, value: object, /) -> None: ...

class pbs_resource:
    def __new__(cls, name: str = "", /) -> Self: ...
    def __getitem__(self, name: str, /) -> Any: ...
    def __setitem__(self, name: str, value: object, /) -> None: ...
    def __delitem__(self, name: str, /) -> None: ...
    def __getattr__(self, name: str, /) -> Any: ...
    def __setattr__(self, name: str, value: object, /) -> None: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def __len__(self) -> int: ...
    def keys(self) -> list[str]: ...
    def values(self) -> list[Any]: ...
    def items(self) -> list[tuple[str, Any]]: ...
    def get(self, name: str, default: object = None) -> Any: ...

class _ChunkResources(dict[str, Any]):
    def __getattr__(self, name: str, /) -> Any: ...
    def __setattr__(self, name: str, value: object, /) -> None: ...

class chunk:
    count: int
    resources: _ChunkResources
    text: str
    def __init__(self, count: int = 1, resources: dict[str, Any] | None = None, text: str = "1") -> None: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __getitem__(self, field: str, /) -> Any: ...
    def __setitem__(self, field: str, value: object, /) -> None: ...

class vchunk:
    vnode_name: str
    chunk_resources: pbs_resource
    def __init__(self, text: str) -> None: ...

class _Listing(Protocol[_Item_co]):
    def __iter__(self) -> Self: ...
    def __next__(self) -> _Item_co: ...
    def __len__(self) -> int: ...

class _Text(str):
    def __new__(cls, value: object) -> Self: ...

class select(_Text):
    def __new__(cls, value: str | int | Sequence[chunk | tuple[int, dict[str, Any]] | dict[str, Any]]) -> Self: ...
    def increment_chunks(self, increment_spec: int | str | Mapping[int, int | str]) -> select: ...

class hold_types(_Text):
    def __add__(self, other: str, /) -> hold_types: ...
    def __sub__(self, other: str, /) -> hold_types: ...

class exec_vnode(_Text):
    @property
    def chunks(self) -> list[vchunk]: ...

class args(_Text): ...
class job_sort_formula(_Text): ...
class license_count(_Text): ...
class name(_Text): ...
class node_group_key(_Text): ...
class path(_Text): ...
class pbs_list(_Text): ...
class project(_Text): ...
class route_destinations(_Text): ...
class sandbox(_Text): ...
class state_count(_Text): ...
class version(_Text): ...

env = pbs_env
pbs_float = float
pbs_int = int
pbs_str = str
priority = int
vnode_ntype = int
vnode_sharing = int

class _object:
    @property
    def attributes(self) -> dict[str, None]: ...

class place(_Text): ...
class exec_host(_Text): ...
class join_path(_Text): ...
class keep_files(_Text): ...
class mail_points(_Text): ...
class checkpoint(_Text): ...
class depend(_Text): ...
class range(_Text): ...
class staging_list(_Text): ...
class email_list(_Text): ...
class path_list(_Text): ...
class user_list(_Text): ...
class group_list(_Text): ...
class acl(_Text): ...
class software(_Text): ...

_ExecVnode: TypeAlias = exec_vnode
_ExecHost: TypeAlias = exec_host
_Depend: TypeAlias = depend
_Group: TypeAlias = group_list

class _event(_object):
    name: Final[str]
    job: Final[_job]
    job_o: Final[_job]
    resv: Final[_resv]
    resv_o: Final[_resv]
    vnode: Final[_vnode]
    vnode_o: Final[_vnode]
    vnode_list: Final[dict[str, _vnode]]
    vnode_list_fail: Final[dict[str, _vnode]]
    job_list: Final[dict[str, _job]]
    management: Final[_management]
    type: Final[int]
    hook_name: Final[str]
    hook_type: Final[str]
    requestor: Final[str]
    requestor_host: Final[str]
    user: Final[str]
    alarm: Final[int]
    debug: Final[bool]
    freq: Final[int]
    src_queue: Final[_queue]
    cause: Final[str]
    release_vnodes: list[str]
    keep_hosts: Final[int]
    keep_select: Final[select]
    dry_run: Final[bool]
    prefer_release: list[str]
    progname: str
    argv: list[str]
    @property
    def env(self) -> pbs_env: ...
    @env.setter
    def env(self, value: Mapping[str, object]) -> None: ...
    released: Final[bool]
    def accept(self, ecode: object = ...) -> NoReturn: ...
    def reject(self, emsg: object = ..., ecode: object = ...) -> NoReturn: ...
    def warn(self, message: object = ...) -> None: ...

class _server(_object):
    name: Final[str]
    server_state: Final[int | None]
    server_host: Final[str | None]
    scheduling: Final[int | None]
    max_running: Final[int | None]
    max_queued: Final[str | None]
    max_queued_res: Final[pbs_resource]
    max_run: Final[str | None]
    max_run_res: Final[pbs_resource]
    max_run_soft: Final[str | None]
    max_run_res_soft: Final[pbs_resource]
    max_user_run: Final[int | None]
    max_group_run: Final[int | None]
    max_user_res: Final[pbs_resource]
    max_group_res: Final[pbs_resource]
    max_user_run_soft: Final[int | None]
    max_group_run_soft: Final[int | None]
    max_user_res_soft: Final[pbs_resource]
    max_group_res_soft: Final[pbs_resource]
    pnames: Final[str | None]
    total_jobs: Final[int | None]
    state_count: Final[str | None]
    acl_host_enable: Final[int | None]
    acl_hosts: Final[acl | None]
    acl_host_moms_enable: Final[int | None]
    acl_resv_host_enable: Final[int | None]
    acl_resv_hosts: Final[acl | None]
    acl_resv_group_enable: Final[int | None]
    acl_resv_groups: Final[acl | None]
    acl_user_enable: Final[int | None]
    acl_users: Final[acl | None]
    acl_resv_user_enable: Final[int | None]
    acl_resv_users: Final[acl | None]
    acl_roots: Final[acl | None]
    managers: Final[acl | None]
    operators: Final[acl | None]
    default_queue: Final[_queue | None]
    log_events: Final[int | None]
    mailer: Final[str | None]
    mail_from: Final[str | None]
    query_other_jobs: Final[int | None]
    resources_available: Final[pbs_resource]
    resources_default: Final[pbs_resource]
    default_chunk: Final[pbs_resource]
    resources_max: Final[pbs_resource]
    resources_assigned: Final[pbs_resource]
    resources_cost: Final[pbs_resource]
    system_cost: Final[int | None]
    scheduler_iteration: Final[int | None]
    comment: Final[str | None]
    default_node: Final[str | None]
    node_pack: Final[int | None]
    flatuid: Final[int | None]
    resv_enable: Final[int | None]
    node_fail_requeue: Final[int | None]
    max_array_size: Final[int | None]
    resend_term_delay: Final[int | None]
    require_cred_enable: Final[int | None]
    require_cred: Final[str | None]
    node_group_enable: Final[int | None]
    node_group_key: Final[str | None]
    default_qdel_arguments: Final[str | None]
    default_qsub_arguments: Final[str | None]
    rpp_retry: Final[int | None]
    rpp_highwater: Final[int | None]
    pbs_license_info: Final[str | None]
    pbs_license_min: Final[int | None]
    pbs_license_max: Final[int | None]
    pbs_license_linger_time: Final[int | None]
    license_count: Final[str | None]
    pbs_version: Final[str | None]
    job_sort_formula: Final[str | None]
    eligible_time_enable: Final[int | None]
    reserve_retry_time: Final[int | None]
    reserve_retry_init: Final[int | None]
    job_history_enable: Final[int | None]
    job_history_duration: Final[duration | None]
    provision_enable: Final[int | None]
    max_concurrent_provision: Final[int | None]
    resv_post_processing_time: Final[duration | None]
    backfill_depth: Final[int | None]
    clear_topjob_estimates_enable: Final[int | None]
    job_requeue_timeout: Final[duration | None]
    python_restart_max_hooks: Final[int | None]
    python_restart_max_objects: Final[int | None]
    python_restart_min_interval: Final[duration | None]
    queued_jobs_threshold: Final[str | None]
    queued_jobs_threshold_res: Final[pbs_resource]
    jobscript_max_size: Final[size | None]
    restrict_res_to_release_on_suspend: Final[str | None]
    power_provisioning: Final[int | None]
    show_hidden_attribs: Final[int | None]
    sync_mom_hookfiles_timeout: Final[int | None]
    rpp_max_pkt_check: Final[int | None]
    max_job_sequence_id: Final[int | None]
    acl_krb_realm_enable: Final[int | None]
    acl_krb_realms: Final[str | None]
    acl_krb_submit_realms: Final[str | None]
    cred_renew_enable: Final[int | None]
    cred_renew_tool: Final[str | None]
    cred_renew_period: Final[duration | None]
    cred_renew_cache_period: Final[duration | None]
    def job(self, jobid: object = ...) -> _job | None: ...
    def jobs(self) -> _Listing[_job]: ...
    def queue(self, qname: object = ...) -> _queue | None: ...
    def queues(self) -> _Listing[_queue]: ...
    def vnode(self, vname: object = ...) -> _vnode | None: ...
    def vnodes(self) -> _Listing[_vnode]: ...
    def resv(self, resvid: object = ...) -> _resv | None: ...
    def resvs(self) -> _Listing[_resv]: ...
    def scheduler_restart_cycle(self) -> None: ...

class _job(_object):
    id: Final[str]
    Job_Name: str | None
    Job_Owner: Final[str | None]
    resources_used: Final[pbs_resource]
    job_state: Final[int | None]
    @property
    def queue(self) -> _queue | None: ...
    @queue.setter
    def queue(self, value: _queue | str | None) -> None: ...
    server: Final[_server | None]
    Account_Name: str | None
    @property
    def Checkpoint(self) -> checkpoint | None: ...
    @Checkpoint.setter
    def Checkpoint(self, value: str | None) -> None: ...
    ctime: Final[int | None]
    @property
    def depend(self) -> _Depend | None: ...
    @depend.setter
    def depend(self, value: str | None) -> None: ...
    Error_Path: str | None
    exec_host: Final[_ExecHost | None]
    exec_vnode: Final[_ExecVnode | None]
    Execution_Time: int | None
    @property
    def group_list(self) -> _Group | None: ...
    @group_list.setter
    def group_list(self, value: str | None) -> None: ...
    @property
    def Hold_Types(self) -> hold_types | None: ...
    @Hold_Types.setter
    def Hold_Types(self, value: str | None) -> None: ...
    @property
    def Join_Path(self) -> join_path | None: ...
    @Join_Path.setter
    def Join_Path(self, value: str | None) -> None: ...
    @property
    def Keep_Files(self) -> keep_files | None: ...
    @Keep_Files.setter
    def Keep_Files(self, value: str | None) -> None: ...
    @property
    def Mail_Points(self) -> mail_points | None: ...
    @Mail_Points.setter
    def Mail_Points(self, value: str | None) -> None: ...
    @property
    def Mail_Users(self) -> email_list | None: ...
    @Mail_Users.setter
    def Mail_Users(self, value: str | None) -> None: ...
    mtime: Final[int | None]
    Output_Path: str | None
    Priority: int | None
    qtime: Final[int | None]
    Remove_Files: str | None
    Rerunable: int | None
    Resource_List: Final[pbs_resource]
    schedselect: Final[select | None]
    stime: Final[int | None]
    obittime: Final[int | None]
    session_id: Final[int | None]
    @property
    def Shell_Path_List(self) -> path_list | None: ...
    @Shell_Path_List.setter
    def Shell_Path_List(self, value: str | None) -> None: ...
    sandbox: str | None
    jobdir: Final[str | None]
    @property
    def stagein(self) -> staging_list | None: ...
    @stagein.setter
    def stagein(self, value: str | None) -> None: ...
    @property
    def stageout(self) -> staging_list | None: ...
    @stageout.setter
    def stageout(self, value: str | None) -> None: ...
    substate: Final[int | None]
    @property
    def User_List(self) -> user_list | None: ...
    @User_List.setter
    def User_List(self, value: str | None) -> None: ...
    Variable_List: Final[pbs_env]
    euser: Final[str | None]
    egroup: Final[str | None]
    queue_rank: Final[int | None]
    comment: str | None
    etime: Final[int | None]
    reserve_ID: Final[str | None]
    umask: int | None
    block: int | None
    run_count: int | None
    @property
    def eligible_time(self) -> duration | None: ...
    @eligible_time.setter
    def eligible_time(self, value: float | str | None) -> None: ...
    Stageout_status: Final[int | None]
    Exit_status: Final[int | None]
    Submit_arguments: Final[str | None]
    executable: str | None
    argument_list: list[str] | None
    array: Final[int | None]
    array_id: Final[str | None]
    array_index: Final[int | None]
    array_state_count: Final[str | None]
    @property
    def array_indices_submitted(self) -> range | None: ...
    @array_indices_submitted.setter
    def array_indices_submitted(self, value: str | None) -> None: ...
    array_indices_remaining: Final[str | None]
    estimated: Final[pbs_resource]
    history_timestamp: Final[int | None]
    project: str | None
    topjob_ineligible: int | None
    release_nodes_on_stageout: int | None
    tolerate_node_failures: str | None
    Submit_Host: Final[str | None]
    create_resv_from_job: int | None
    max_run_subjobs: int | None
    queue_name: Final[str | None]
    resv: Final[_resv | None]
    no_stdio_sockets: int | None
    interactive: Final[int | None]
    exec_host2: Final[_ExecHost | None]
    queue_type: Final[str | None]
    run_version: Final[int | None]
    hashname: Final[str | None]
    sched_hint: Final[int | None]
    alt_id: Final[str | None]
    accounting_id: Final[str | None]
    accrue_type: Final[int | None]
    job_kill_delay: Final[int | None]
    forward_x11_cookie: Final[str | None]
    forward_x11_port: Final[int | None]
    gui: Final[int | None]
    ptime: Final[int | None]
    topjob: Final[int | None]
    resources_released: Final[str | None]
    resource_released_list: Final[pbs_resource]
    Resource_List_orig: Final[pbs_resource]
    credential_id: Final[str | None]
    credential_validity: Final[int | None]
    pset: Final[str | None]
    def rerun(self) -> None: ...
    def delete(self) -> None: ...
    def release_nodes(self, keep_select: object = ...) -> _job | None: ...
    def in_ms_mom(self) -> bool: ...
    def is_checkpointed(self) -> bool: ...
    def stdout_file(self) -> str | None: ...
    def stderr_file(self) -> str | None: ...
    def translate_nodes(self) -> select | None: ...

class _resv(_object):
    resvid: Final[str]
    Reserve_Name: str | None
    Reserve_Owner: Final[str | None]
    reserve_state: Final[int | None]
    reserve_substate: Final[int | None]
    reserve_start: int | None
    reserve_end: int | None
    @property
    def reserve_duration(self) -> duration | None: ...
    @reserve_duration.setter
    def reserve_duration(self, value: float | str | None) -> None: ...
    queue: Final[_queue | None]
    Resource_List: Final[pbs_resource]
    schedselect: Final[select | None]
    resv_nodes: Final[_ExecVnode | None]
    @property
    def User_List(self) -> user_list | None: ...
    @User_List.setter
    def User_List(self, value: str | None) -> None: ...
    @property
    def group_list(self) -> _Group | None: ...
    @group_list.setter
    def group_list(self, value: str | None) -> None: ...
    @property
    def Authorized_Users(self) -> acl | None: ...
    @Authorized_Users.setter
    def Authorized_Users(self, value: str | None) -> None: ...
    @property
    def Authorized_Groups(self) -> acl | None: ...
    @Authorized_Groups.setter
    def Authorized_Groups(self, value: str | None) -> None: ...
    @property
    def Authorized_Hosts(self) -> acl | None: ...
    @Authorized_Hosts.setter
    def Authorized_Hosts(self, value: str | None) -> None: ...
    server: Final[_server | None]
    Account_Name: str | None
    ctime: Final[int | None]
    @property
    def Mail_Points(self) -> mail_points | None: ...
    @Mail_Points.setter
    def Mail_Points(self, value: str | None) -> None: ...
    @property
    def Mail_Users(self) -> email_list | None: ...
    @Mail_Users.setter
    def Mail_Users(self, value: str | None) -> None: ...
    mtime: Final[int | None]
    Priority: int | None
    interactive: int | None
    Variable_List: Final[pbs_env]
    euser: Final[str | None]
    egroup: Final[str | None]
    qmove: Final[str | None]
    reserve_rrule: str | None
    reserve_index: Final[int | None]
    reserve_count: Final[int | None]
    reserve_timezone: str | None
    reserve_retry: Final[int | None]
    @property
    def delete_idle_time(self) -> duration | None: ...
    @delete_idle_time.setter
    def delete_idle_time(self, value: float | str | None) -> None: ...
    reserve_job: Final[str | None]
    Submit_Host: Final[str | None]
    partition: Final[str | None]
    effective_start: Final[int | None]
    effective_end: Final[int | None]
    effective_duration: Final[duration | None]
    reserve_ID: Final[str | None]
    reserve_standing: Final[int | None]
    resources_used: Final[pbs_resource]
    hashname: Final[str | None]
    credential_id: Final[str | None]
    def translate_nodes(self) -> select | None: ...

class _queue(_object):
    name: Final[str]
    queue_type: Final[int | None]
    Priority: Final[int | None]
    max_queuable: Final[int | None]
    total_jobs: Final[int | None]
    state_count: Final[str | None]
    max_running: Final[int | None]
    max_queued: Final[str | None]
    max_queued_res: Final[pbs_resource]
    acl_host_enable: Final[int | None]
    acl_hosts: Final[acl | None]
    acl_user_enable: Final[int | None]
    acl_users: Final[acl | None]
    from_route_only: Final[int | None]
    resources_max: Final[pbs_resource]
    resources_min: Final[pbs_resource]
    resources_default: Final[pbs_resource]
    require_cred_enable: Final[int | None]
    require_cred: Final[str | None]
    max_array_size: Final[int | None]
    comment: Final[str | None]
    acl_group_enable: Final[int | None]
    acl_groups: Final[acl | None]
    checkpoint_min: Final[int | None]
    rendezvous_retry: Final[int | None]
    reserved_expedite: Final[int | None]
    reserved_sync: Final[int | None]
    default_chunk: Final[pbs_resource]
    resources_available: Final[pbs_resource]
    resources_assigned: Final[pbs_resource]
    kill_delay: Final[int | None]
    max_user_run: Final[int | None]
    max_group_run: Final[int | None]
    max_run: Final[str | None]
    max_run_res: Final[pbs_resource]
    max_run_soft: Final[str | None]
    max_run_res_soft: Final[pbs_resource]
    hasnodes: Final[int | None]
    max_user_res: Final[pbs_resource]
    max_group_res: Final[pbs_resource]
    max_user_run_soft: Final[int | None]
    max_group_run_soft: Final[int | None]
    max_user_res_soft: Final[pbs_resource]
    max_group_res_soft: Final[pbs_resource]
    node_group_key: Final[str | None]
    backfill_depth: Final[int | None]
    route_destinations: Final[str | None]
    alt_router: Final[int | None]
    route_held_jobs: Final[int | None]
    route_waiting_jobs: Final[int | None]
    route_retry_time: Final[int | None]
    route_lifetime: Final[int | None]
    enabled: Final[int | None]
    started: Final[int | None]
    queued_jobs_threshold: Final[str | None]
    queued_jobs_threshold_res: Final[pbs_resource]
    partition: Final[str | None]
    def job(self, jobid: object = ...) -> _job | None: ...
    def jobs(self) -> _Listing[_job]: ...

class _vnode(_object):
    name: Final[str]
    Mom: Final[str | None]
    Port: Final[int | None]
    pbs_version: Final[str | None]
    ntype: int | None
    state: int | None
    pcpus: int | None
    Priority: int | None
    jobs: Final[str | None]
    max_running: int | None
    max_user_run: int | None
    max_group_run: int | None
    no_tasks: Final[int | None]
    pnames: str | None
    resv: Final[str | None]
    resources_available: Final[pbs_resource]
    resources_assigned: Final[pbs_resource]
    @property
    def queue(self) -> _queue | None: ...
    @queue.setter
    def queue(self, value: _queue | str | None) -> None: ...
    comment: str | None
    resv_enable: int | None
    no_multinode_jobs: int | None
    sharing: int | None
    provision_enable: int | None
    current_aoe: str | None
    in_multivnode_host: int | None
    maintenance_jobs: Final[str | None]
    license: Final[str | None]
    license_info: Final[int | None]
    topology_info: Final[str | None]
    vnode_pool: Final[int | None]
    power_provisioning: int | None
    current_eoe: str | None
    partition: Final[str | None]
    poweroff_eligible: int | None
    last_state_change_time: Final[int | None]
    last_used_time: Final[int | None]
    def __new__(cls, name: str) -> Self: ...
    def extract_state_strs(self) -> list[str]: ...
    def extract_state_ints(self) -> list[int]: ...

class _management(_object):
    objname: Final[str]
    attribs: Final[list[_server_attribute]]
    cmd: Final[int | None]
    objtype: Final[int | None]
    request_time: Final[int | None]
    reply_code: Final[int | None]
    reply_auxcode: Final[int | None]
    reply_choice: Final[int | None]
    reply_text: Final[str | None]

class _server_attribute(_object):
    name: Final[str]
    resource: Final[str | None]
    value: Final[str | None]
    op: Final[int | None]
    flags: Final[int | None]
    sisters: Final[list[str] | None]

job = _job
resv = _resv
queue = _queue
vnode = _vnode
management = _management
server_attribute = _server_attribute

QUEUEJOB: Final = 1
POSTQUEUEJOB: Final = 134217728
MODIFYJOB: Final = 2
MOVEJOB: Final = 8
CHECKJOB: Final = 268435456
RUNJOB: Final = 16
JOBOBIT: Final = 8388608
RELEASENODES: Final = 536870912
RESVSUB: Final = 4
MODIFYRESV: Final = 67108864
RESV_CONFIRM: Final = 33554432
RESV_BEGIN: Final = 16777216
RESV_END: Final = 65536
PERIODIC: Final = 32768
MANAGEMENT: Final = 2097152
MODIFYVNODE: Final = 4194304
EXECJOB_BEGIN: Final = 64
EXECJOB_PROLOGUE: Final = 128
EXECJOB_LAUNCH: Final = 2048
EXECJOB_PRETERM: Final = 1024
EXECJOB_EPILOGUE: Final = 256
EXECJOB_END: Final = 512
EXECJOB_ABORT: Final = 262144
EXECJOB_RESIZE: Final = 131072
EXECJOB_POSTSUSPEND: Final = 524288
EXECJOB_PRERESUME: Final = 1048576
EXECHOST_STARTUP: Final = 8192
EXECHOST_PERIODIC: Final = 4096
PROVISION: Final = 32
EXECJOB_ATTACH: Final = 16384
MOM_EVENTS: Final = 1998784
HOOK_EVENT_QUEUEJOB: Final = 1
HOOK_EVENT_POSTQUEUEJOB: Final = 134217728
HOOK_EVENT_MODIFYJOB: Final = 2
HOOK_EVENT_MOVEJOB: Final = 8
HOOK_EVENT_CHECKJOB: Final = 268435456
HOOK_EVENT_RUNJOB: Final = 16
HOOK_EVENT_JOBOBIT: Final = 8388608
HOOK_EVENT_RELEASENODES: Final = 536870912
HOOK_EVENT_RESVSUB: Final = 4
HOOK_EVENT_MODIFYRESV: Final = 67108864
HOOK_EVENT_RESV_CONFIRM: Final = 33554432
HOOK_EVENT_RESV_BEGIN: Final = 16777216
HOOK_EVENT_RESV_END: Final = 65536
HOOK_EVENT_PERIODIC: Final = 32768
HOOK_EVENT_MANAGEMENT: Final = 2097152
HOOK_EVENT_MODIFYVNODE: Final = 4194304
HOOK_EVENT_EXECJOB_BEGIN: Final = 64
HOOK_EVENT_EXECJOB_PROLOGUE: Final = 128
HOOK_EVENT_EXECJOB_LAUNCH: Final = 2048
HOOK_EVENT_EXECJOB_PRETERM: Final = 1024
HOOK_EVENT_EXECJOB_EPILOGUE: Final = 256
HOOK_EVENT_EXECJOB_END: Final = 512
HOOK_EVENT_EXECJOB_ABORT: Final = 262144
HOOK_EVENT_EXECJOB_RESIZE: Final = 131072
HOOK_EVENT_EXECJOB_POSTSUSPEND: Final = 524288
HOOK_EVENT_EXECJOB_PRERESUME: Final = 1048576
HOOK_EVENT_EXECHOST_STARTUP: Final = 8192
HOOK_EVENT_EXECHOST_PERIODIC: Final = 4096
HOOK_EVENT_PROVISION: Final = 32
HOOK_EVENT_EXECJOB_ATTACH: Final = 16384
HOOK_EVENT_MOM_EVENTS: Final = 1998784
JOB_STATE_TRANSIT: Final = 0
JOB_STATE_QUEUED: Final = 1
JOB_STATE_HELD: Final = 2
JOB_STATE_WAITING: Final = 3
JOB_STATE_RUNNING: Final = 4
JOB_STATE_EXITING: Final = 5
JOB_STATE_EXPIRED: Final = 6
JOB_STATE_BEGUN: Final = 7
JOB_STATE_MOVED: Final = 8
JOB_STATE_FINISHED: Final = 9
JOB_STATE_SUSPEND: Final = 400
JOB_STATE_SUSPEND_USERACTIVE: Final = 410
RESV_STATE_NONE: Final = 0
RESV_STATE_UNCONFIRMED: Final = 1
RESV_STATE_CONFIRMED: Final = 2
RESV_STATE_WAIT: Final = 3
RESV_STATE_TIME_TO_RUN: Final = 4
RESV_STATE_RUNNING: Final = 5
RESV_STATE_FINISHED: Final = 6
RESV_STATE_BEING_DELETED: Final = 7
RESV_STATE_DELETED: Final = 8
RESV_STATE_DELETING_JOBS: Final = 9
RESV_STATE_DEGRADED: Final = 10
RESV_STATE_BEING_ALTERED: Final = 11
RESV_STATE_IN_CONFLICT: Final = 12
SV_STATE_IDLE: Final = 1
SV_STATE_ACTIVE: Final = 3
ND_DEFAULT_SHARED: Final = 1
ND_DEFAULT_EXCL: Final = 2
ND_IGNORE_EXCL: Final = 3
ND_FORCE_EXCL: Final = 4
ND_DEFAULT_EXCLHOST: Final = 5
ND_FORCE_EXCLHOST: Final = 6
LOG_DEBUG: Final = 5
LOG_WARNING: Final = 6
LOG_ERROR: Final = 7
EVENT_ERROR: Final = 1
EVENT_SYSTEM: Final = 2
EVENT_ADMIN: Final = 4
EVENT_JOB: Final = 8
EVENT_JOB_USAGE: Final = 16
EVENT_SECURITY: Final = 32
EVENT_SCHED: Final = 64
EVENT_DEBUG: Final = 128
EVENT_DEBUG2: Final = 256
EVENT_RESV: Final = 512
EVENT_DEBUG3: Final = 1024
EVENT_DEBUG4: Final = 2048
EVENT_FORCE: Final = 32768
JOB_SUBSTATE_UNKNOWN: Final = -1
JOB_SUBSTATE_TRANSIN: Final = 0
JOB_SUBSTATE_TRANSICM: Final = 1
JOB_SUBSTATE_TRNOUT: Final = 2
JOB_SUBSTATE_TRNOUTCM: Final = 3
JOB_SUBSTATE_QUEUED: Final = 10
JOB_SUBSTATE_PRESTAGEIN: Final = 11
JOB_SUBSTATE_SYNCRES: Final = 13
JOB_SUBSTATE_STAGEIN: Final = 14
JOB_SUBSTATE_STAGEGO: Final = 15
JOB_SUBSTATE_STAGECMP: Final = 16
JOB_SUBSTATE_HELD: Final = 20
JOB_SUBSTATE_SYNCHOLD: Final = 21
JOB_SUBSTATE_DEPNHOLD: Final = 22
JOB_SUBSTATE_WAITING: Final = 30
JOB_SUBSTATE_STAGEFAIL: Final = 37
JOB_SUBSTATE_PRERUN: Final = 41
JOB_SUBSTATE_RUNNING: Final = 42
JOB_SUBSTATE_SUSPEND: Final = 43
JOB_SUBSTATE_SCHSUSP: Final = 45
JOB_SUBSTATE_EXITING: Final = 50
JOB_SUBSTATE_STAGEOUT: Final = 51
JOB_SUBSTATE_STAGEDEL: Final = 52
JOB_SUBSTATE_EXITED: Final = 53
JOB_SUBSTATE_ABORT: Final = 54
JOB_SUBSTATE_KILLSIS: Final = 56
JOB_SUBSTATE_RUNEPILOG: Final = 57
JOB_SUBSTATE_OBIT: Final = 58
JOB_SUBSTATE_TERM: Final = 59
JOB_SUBSTATE_RERUN: Final = 60
JOB_SUBSTATE_RERUN1: Final = 61
JOB_SUBSTATE_RERUN2: Final = 62
JOB_SUBSTATE_RERUN3: Final = 63
JOB_SUBSTATE_EXPIRED: Final = 69
JOB_SUBSTATE_BEGUN: Final = 70
JOB_SUBSTATE_PROVISION: Final = 71
JOB_SUBSTATE_WAITING_JOIN_JOB: Final = 72
JOB_SUBSTATE_TERMINATED: Final = 91
JOB_SUBSTATE_FINISHED: Final = 92
JOB_SUBSTATE_FAILED: Final = 93
JOB_SUBSTATE_MOVED: Final = 94
JOB_SUBSTATE_DELJOB: Final = 153
ND_FREE: Final = 0
ND_OFFLINE: Final = 1
ND_DOWN: Final = 2
ND_UNRESOLVABLE: Final = 8
ND_JOBBUSY: Final = 16
ND_STALE: Final = 32
ND_JOB_EXCLUSIVE: Final = 64
ND_BUSY: Final = 128
ND_PROV: Final = 2048
ND_WAIT_PROV: Final = 4096
ND_RESV_EXCLUSIVE: Final = 8192
ND_SLEEP: Final = 262144
ND_STATE_FREE: Final = 0
ND_STATE_OFFLINE: Final = 1
ND_STATE_DOWN: Final = 2
ND_STATE_UNRESOLVABLE: Final = 8
ND_STATE_JOBBUSY: Final = 16
ND_STATE_STALE: Final = 32
ND_STATE_JOB_EXCLUSIVE: Final = 64
ND_STATE_BUSY: Final = 128
ND_STATE_PROV: Final = 2048
ND_STATE_WAIT_PROV: Final = 4096
ND_STATE_RESV_EXCLUSIVE: Final = 8192
ND_STATE_SLEEP: Final = 262144
ND_STATE_DELETED: Final = 4
ND_STATE_UNKNOWN: Final = 256
ND_STATE_NEEDS_HELLOSVR: Final = 512
ND_STATE_INIT: Final = 1024
ND_STATE_OFFLINE_BY_MOM: Final = 16384
ND_STATE_MARKEDDOWN: Final = 32768
ND_STATE_NEED_ADDRS: Final = 65536
ND_STATE_MAINTENANCE: Final = 131072
ND_STATE_NEED_CREDENTIALS: Final = 524288
ND_STATE_VNODE_UNAVAILABLE: Final = 409903
ND_PBS: Final = 0
QTYPE_EXECUTION: Final = 1
QTYPE_ROUTE: Final = 2
SV_STATE_HOT: Final = 2
SV_STATE_SHUTDEL: Final = 4
SV_STATE_SHUTIMM: Final = 5
SV_STATE_SHUTSIG: Final = 6
MGR_CMD_NONE: Final = -1
MGR_CMD_CREATE: Final = 0
MGR_CMD_DELETE: Final = 1
MGR_CMD_SET: Final = 2
MGR_CMD_UNSET: Final = 3
MGR_CMD_LIST: Final = 4
MGR_CMD_PRINT: Final = 5
MGR_CMD_ACTIVE: Final = 6
MGR_CMD_IMPORT: Final = 7
MGR_CMD_EXPORT: Final = 8
MGR_CMD_LAST: Final = 9
MGR_OBJ_NONE: Final = -1
MGR_OBJ_SERVER: Final = 0
MGR_OBJ_QUEUE: Final = 1
MGR_OBJ_JOB: Final = 2
MGR_OBJ_NODE: Final = 3
MGR_OBJ_RESV: Final = 4
MGR_OBJ_RSC: Final = 5
MGR_OBJ_SCHED: Final = 6
MGR_OBJ_HOST: Final = 7
MGR_OBJ_HOOK: Final = 8
MGR_OBJ_PBS_HOOK: Final = 9
MGR_OBJ_LAST: Final = 12
BRP_CHOICE_NULL: Final = 1
BRP_CHOICE_Queue: Final = 2
BRP_CHOICE_RdytoCom: Final = 3
BRP_CHOICE_Commit: Final = 4
BRP_CHOICE_Select: Final = 5
BRP_CHOICE_Status: Final = 6
BRP_CHOICE_Text: Final = 7
BRP_CHOICE_Locate: Final = 8
BRP_CHOICE_RescQuery: Final = 9
BRP_CHOICE_PreemptJobs: Final = 10
BATCH_OP_SET: Final = 0
BATCH_OP_UNSET: Final = 1
BATCH_OP_INCR: Final = 2
BATCH_OP_DECR: Final = 3
BATCH_OP_EQ: Final = 4
BATCH_OP_NE: Final = 5
BATCH_OP_GE: Final = 6
BATCH_OP_GT: Final = 7
BATCH_OP_LE: Final = 8
BATCH_OP_LT: Final = 9
BATCH_OP_DFLT: Final = 10
ATR_VFLAG_SET: Final = 1
ATR_VFLAG_MODIFY: Final = 2
ATR_VFLAG_DEFLT: Final = 4
ATR_VFLAG_MODCACHE: Final = 8
ATR_VFLAG_INDIRECT: Final = 16
ATR_VFLAG_TARGET: Final = 32
ATR_VFLAG_HOOK: Final = 64
REVERSE_ATR_VFLAGS: dict[int, str]
REVERSE_BATCH_OPS: dict[int, str]
REVERSE_BRP_CHOICES: dict[int, str]
REVERSE_HOOK_EVENT: dict[int, str]
REVERSE_JOB_STATE: dict[int, str]
REVERSE_JOB_SUBSTATE: dict[int, str]
REVERSE_MGR_CMDS: dict[int, str]
REVERSE_MGR_OBJS: dict[int, str]
REVERSE_NODE_STATE: dict[int, str]
REVERSE_RESV_STATE: dict[int, str]
