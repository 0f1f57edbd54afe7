---@meta pbs
-- Annotations of the `pbs` module for the Lua language server: add this file to `workspace.library`.

---Compares and adds with sizes, bytes and text such as "4gb". `==` needs a size on both sides.
---@class pbs.Size
---@field bytes integer
---@operator add(pbs.Size|integer|string): pbs.Size
---@operator sub(pbs.Size|integer|string): pbs.Size
---@operator mul(number): pbs.Size
---@operator div(number): pbs.Size
---@operator div(pbs.Size): number
---@operator concat(any): string

---Compares and adds with durations, seconds and text such as "1:30:00". `==` needs a duration on both sides.
---@class pbs.Duration
---@field seconds integer
---@operator add(pbs.Duration|integer|string): pbs.Duration
---@operator sub(pbs.Duration|integer|string): pbs.Duration
---@operator mul(number): pbs.Duration
---@operator div(number): pbs.Duration
---@operator div(pbs.Duration): number
---@operator concat(any): string

---@class pbs.Chunk
---@field count? integer
---@field resources? pbs.Resources
---@field text? string The chunk as it was read. It keeps the order and spelling of the resources.

---@class pbs.Share
---@field chunk integer The position of the chunk that the vnode serves.
---@field vnode string
---@field resources pbs.Resources

---@alias pbs.User { name: string, uid: integer, gid: integer, gecos: string, home: string, shell: string }
---@alias pbs.Group { name: string, gid: integer, members: string[] }

---@class pbs
---@field config string? The text of the hook's config file.
---@field hook_config_filename string?
---@field pbs_conf table<string, string>
---@field json { decode: (fun(text: string): any), encode: (fun(value: any): string) }
---@field event fun(): pbs.Event
---@field server fun(): pbs.Server
---@field vnode fun(name: string): pbs.Vnode A vnode to put into `vnode_list`.
---@field size fun(value: pbs.Size|integer|string): pbs.Size
---@field duration fun(value: pbs.Duration|number|string): pbs.Duration
---@field chunks fun(select: string): pbs.Chunk[]
---@field select fun(chunks: pbs.Chunk[]|string): string
---@field increment_chunks fun(select: string, spares: integer|string|table<integer, integer|string>): string
---@field exec_vnode fun(text: string): pbs.Share[]
---@field logmsg fun(level: integer, message: any)
---@field logjobmsg fun(job: string, message: any)
---@field get_local_nodename fun(): string
---@field now fun(): integer When the event fired, on the server's clock.
---@field user fun(name_or_id: string|integer): pbs.User?
---@field users fun(): pbs.User[]
---@field group fun(name_or_id: string|integer): pbs.Group?
---@field groups fun(): pbs.Group[]
---@field groups_of fun(user: string): pbs.Group[] The primary group is first.
---@field run fun(words: string[]): string, integer, string A program's output, exit status and errors.
pbs = {}

-- The rest is generated from the tables in hook-api: UPDATE_GENERATED=1 cargo test -p grapnel-lua

---@class pbs.Resources
---@field [string] any A resource that the site has defined.
---@field accelerator? boolean
---@field accelerator_group? string
---@field accelerator_memory? pbs.Size
---@field accelerator_model? string
---@field aoe? string
---@field arch? string
---@field cpupercent? integer
---@field cput? pbs.Duration
---@field energy? number
---@field eoe? string
---@field exec_vnode? string
---@field file? pbs.Size
---@field hbmem? pbs.Size
---@field host? string
---@field hpm? integer
---@field max_walltime? pbs.Duration
---@field mem? pbs.Size
---@field min_walltime? pbs.Duration
---@field mpiprocs? integer
---@field naccelerators? integer
---@field nchunk? integer
---@field ncpus? integer
---@field nice? integer
---@field nodect? integer
---@field nodemask? string
---@field nodes? string
---@field ompthreads? integer
---@field partition? string
---@field pcap_accelerator? integer
---@field pcap_node? integer
---@field pcput? pbs.Duration
---@field pe_mask? string
---@field pgov? string
---@field place? string
---@field pmem? pbs.Size
---@field preempt_targets? string
---@field procs? integer
---@field pstate? string
---@field pvmem? pbs.Size
---@field resc? string
---@field select? string
---@field site? string
---@field soft_walltime? pbs.Duration
---@field software? string
---@field ssinodes? integer
---@field start_time? integer
---@field vmem? pbs.Size
---@field vnode? string
---@field vntype? string
---@field walltime? pbs.Duration

---@class pbs.Event
---@field name string
---@field job pbs.Job
---@field job_o pbs.Job
---@field resv pbs.Resv
---@field resv_o pbs.Resv
---@field vnode pbs.Vnode
---@field vnode_o pbs.Vnode
---@field vnode_list table<string, pbs.Vnode>
---@field vnode_list_fail table<string, pbs.Vnode>
---@field job_list table<string, pbs.Job>
---@field management pbs.Management
---@field type? integer The event's number, such as `pbs.QUEUEJOB`.
---@field hook_name? string The hook that is running.
---@field hook_type? string `site`, or `pbs` for a built-in hook.
---@field requestor? string The user who asked, or `Scheduler`, `PBS_Server` or `pbs_mom`.
---@field requestor_host? string The host that asked.
---@field user? string The hook's `user`.
---@field alarm? integer The hook's `alarm`.
---@field debug? boolean The hook's `debug`.
---@field freq? integer The hook's `freq`.
---@field src_queue? pbs.Queue|string The queue that the job is leaving.
---@field cause? string Why it fires: `submit`, `alter`, `move`, `route` or `resize`; for a release, `command`, `stageout`, `prune` or `resize`.
---@field release_vnodes? string[] The names of the vnodes that would go.
---@field keep_hosts? integer How many sister hosts the request keeps: 0 for `-a`.
---@field keep_select? string The sister chunks that the request keeps.
---@field dry_run? boolean True when nothing will be released, whatever the hooks say.
---@field prefer_release? string[] The names of the vnodes that a shrink drops first.
---@field progname? string The program that is about to start.
---@field argv? string[] Its arguments, its own name first.
---@field env table<string, string> Its environment.
---@field released? boolean True when the host is leaving a job that goes on.
---@field accept fun(self: pbs.Event, ecode?: any): nil # Ends the hook and lets the request go on.
---@field reject fun(self: pbs.Event, emsg?: any, ecode?: any): nil # Ends the hook and refuses the request with this message.
---@field warn fun(self: pbs.Event, message?: any): nil # Shows the message on the user's stderr.

---@class pbs.Job
---@field id string
---@field Job_Name? string
---@field Job_Owner? string
---@field resources_used pbs.Resources
---@field job_state? integer
---@field queue? pbs.Queue|string
---@field server? pbs.Server|string
---@field Account_Name? string
---@field Checkpoint? string
---@field ctime? integer
---@field depend? string
---@field Error_Path? string
---@field exec_host? string
---@field exec_vnode? string
---@field Execution_Time? integer
---@field group_list? string
---@field Hold_Types? string
---@field Join_Path? string
---@field Keep_Files? string
---@field Mail_Points? string
---@field Mail_Users? string
---@field mtime? integer
---@field Output_Path? string
---@field Priority? integer
---@field qtime? integer
---@field Remove_Files? string
---@field Rerunable? boolean
---@field Resource_List pbs.Resources
---@field schedselect? string
---@field stime? integer
---@field obittime? integer
---@field session_id? integer
---@field Shell_Path_List? string
---@field sandbox? string
---@field jobdir? string
---@field stagein? string
---@field stageout? string
---@field substate? integer
---@field User_List? string
---@field Variable_List table<string, string>
---@field euser? string
---@field egroup? string
---@field queue_rank? integer
---@field comment? string
---@field etime? integer
---@field reserve_ID? string
---@field umask? integer The digits of an octal mask, read as a decimal number.
---@field block? boolean
---@field run_count? integer
---@field eligible_time? pbs.Duration
---@field Stageout_status? integer
---@field Exit_status? integer
---@field Submit_arguments? string
---@field executable? string
---@field argument_list? string[]
---@field array? boolean
---@field array_id? string
---@field array_index? integer
---@field array_state_count? string
---@field array_indices_submitted? string
---@field array_indices_remaining? string
---@field estimated pbs.Resources
---@field history_timestamp? integer
---@field project? string
---@field topjob_ineligible? boolean
---@field release_nodes_on_stageout? boolean
---@field tolerate_node_failures? string
---@field Submit_Host? string
---@field create_resv_from_job? boolean
---@field max_run_subjobs? integer
---@field queue_name? string The name of the queue that the job is in or bound for, also when the user named none.
---@field resv? pbs.Resv|string
---@field no_stdio_sockets? boolean
---@field interactive? boolean
---@field exec_host2? string
---@field queue_type? string
---@field run_version? integer
---@field hashname? string
---@field sched_hint? integer
---@field alt_id? string
---@field accounting_id? string
---@field accrue_type? integer
---@field job_kill_delay? integer
---@field forward_x11_cookie? string
---@field forward_x11_port? integer
---@field gui? boolean
---@field ptime? integer
---@field topjob? boolean
---@field resources_released? string
---@field resource_released_list pbs.Resources
---@field Resource_List_orig pbs.Resources
---@field credential_id? string
---@field credential_validity? integer
---@field pset? string
---@field rerun fun(self: pbs.Job): nil # In a host event, requeues the job.
---@field delete fun(self: pbs.Job): nil # In a host event, deletes the job.
---@field release_nodes fun(self: pbs.Job, keep_select?: any): pbs.Job? # At prologue or launch, prunes a job that tolerates node failures to this select. Gives the job as it will be, or nothing if its healthy hosts are too few.
---@field in_ms_mom fun(self: pbs.Job): boolean # Whether the hook is running on the job's primary host.
---@field is_checkpointed fun(self: pbs.Job): boolean # False: jobs are not checkpointed.
---@field stdout_file fun(self: pbs.Job): string? # In a host event, the file that takes the job's output.
---@field stderr_file fun(self: pbs.Job): string? # In a host event, the file that takes the job's errors.
---@field translate_nodes fun(self: pbs.Job): string? # Replaces `nodes=`, `procs=` and loose host resources with a select and a place, as `pbs_legacy_nodes` would. Gives the select, or nothing if there was nothing to translate.

---@class pbs.Resv
---@field resvid string
---@field Reserve_Name? string
---@field Reserve_Owner? string
---@field reserve_state? integer
---@field reserve_substate? integer
---@field reserve_start? integer
---@field reserve_end? integer
---@field reserve_duration? pbs.Duration
---@field queue? pbs.Queue|string
---@field Resource_List pbs.Resources
---@field schedselect? string
---@field resv_nodes? string
---@field User_List? string
---@field group_list? string
---@field Authorized_Users? string
---@field Authorized_Groups? string
---@field Authorized_Hosts? string
---@field server? pbs.Server|string
---@field Account_Name? string
---@field ctime? integer
---@field Mail_Points? string
---@field Mail_Users? string
---@field mtime? integer
---@field Priority? integer
---@field interactive? integer
---@field Variable_List table<string, string>
---@field euser? string
---@field egroup? string
---@field qmove? string The queued job for which the reservation is made.
---@field reserve_rrule? string
---@field reserve_index? integer
---@field reserve_count? integer
---@field reserve_timezone? string
---@field reserve_retry? integer
---@field delete_idle_time? pbs.Duration
---@field reserve_job? string
---@field Submit_Host? string
---@field partition? string
---@field effective_start? integer When the reservation would start, whichever of its times the request gives.
---@field effective_end? integer When it would end.
---@field effective_duration? pbs.Duration How long it would last.
---@field reserve_ID? string
---@field reserve_standing? integer
---@field resources_used pbs.Resources
---@field hashname? string
---@field credential_id? string
---@field translate_nodes fun(self: pbs.Resv): string? # As for a job.

---@class pbs.Server
---@field name string
---@field server_state? integer
---@field server_host? string
---@field scheduling? boolean
---@field max_running? integer
---@field max_queued? string
---@field max_queued_res table<string, string>
---@field max_run? string
---@field max_run_res table<string, string>
---@field max_run_soft? string
---@field max_run_res_soft table<string, string>
---@field max_user_run? integer
---@field max_group_run? integer
---@field max_user_res pbs.Resources
---@field max_group_res pbs.Resources
---@field max_user_run_soft? integer
---@field max_group_run_soft? integer
---@field max_user_res_soft pbs.Resources
---@field max_group_res_soft pbs.Resources
---@field pnames? string
---@field total_jobs? integer
---@field state_count? string
---@field acl_host_enable? boolean
---@field acl_hosts? string
---@field acl_host_moms_enable? boolean
---@field acl_resv_host_enable? boolean
---@field acl_resv_hosts? string
---@field acl_resv_group_enable? boolean
---@field acl_resv_groups? string
---@field acl_user_enable? boolean
---@field acl_users? string
---@field acl_resv_user_enable? boolean
---@field acl_resv_users? string
---@field acl_roots? string
---@field managers? string
---@field operators? string
---@field default_queue? pbs.Queue|string
---@field log_events? integer
---@field mailer? string
---@field mail_from? string
---@field query_other_jobs? boolean
---@field resources_available pbs.Resources
---@field resources_default pbs.Resources
---@field default_chunk pbs.Resources
---@field resources_max pbs.Resources
---@field resources_assigned pbs.Resources
---@field resources_cost pbs.Resources
---@field system_cost? integer
---@field scheduler_iteration? integer
---@field comment? string
---@field default_node? string
---@field node_pack? boolean
---@field flatuid? boolean
---@field resv_enable? boolean
---@field node_fail_requeue? integer
---@field max_array_size? integer
---@field resend_term_delay? integer
---@field require_cred_enable? boolean
---@field require_cred? string
---@field node_group_enable? boolean
---@field node_group_key? string
---@field default_qdel_arguments? string
---@field default_qsub_arguments? string
---@field rpp_retry? integer
---@field rpp_highwater? integer
---@field pbs_license_info? string
---@field pbs_license_min? integer
---@field pbs_license_max? integer
---@field pbs_license_linger_time? integer
---@field license_count? string
---@field pbs_version? string
---@field job_sort_formula? string
---@field eligible_time_enable? boolean
---@field reserve_retry_time? integer
---@field reserve_retry_init? integer
---@field job_history_enable? boolean
---@field job_history_duration? pbs.Duration
---@field provision_enable? boolean
---@field max_concurrent_provision? integer
---@field resv_post_processing_time? pbs.Duration
---@field backfill_depth? integer
---@field clear_topjob_estimates_enable? boolean
---@field job_requeue_timeout? pbs.Duration
---@field python_restart_max_hooks? integer
---@field python_restart_max_objects? integer
---@field python_restart_min_interval? pbs.Duration
---@field queued_jobs_threshold? string
---@field queued_jobs_threshold_res table<string, string>
---@field jobscript_max_size? pbs.Size
---@field restrict_res_to_release_on_suspend? string
---@field power_provisioning? boolean
---@field show_hidden_attribs? boolean
---@field sync_mom_hookfiles_timeout? integer
---@field rpp_max_pkt_check? integer
---@field max_job_sequence_id? integer
---@field acl_krb_realm_enable? boolean
---@field acl_krb_realms? string
---@field acl_krb_submit_realms? string
---@field cred_renew_enable? boolean
---@field cred_renew_tool? string
---@field cred_renew_period? pbs.Duration
---@field cred_renew_cache_period? pbs.Duration
---@field job fun(self: pbs.Server, jobid?: any): pbs.Job? # The job with this id.
---@field jobs fun(self: pbs.Server): pbs.Job[] # Every job, finished ones too while history keeps them.
---@field queue fun(self: pbs.Server, qname?: any): pbs.Queue? # The queue of this name.
---@field queues fun(self: pbs.Server): pbs.Queue[] # Every queue.
---@field vnode fun(self: pbs.Server, vname?: any): pbs.Vnode? # The vnode of this name.
---@field vnodes fun(self: pbs.Server): pbs.Vnode[] # Every vnode.
---@field resv fun(self: pbs.Server, resvid?: any): pbs.Resv? # The reservation with this id.
---@field resvs fun(self: pbs.Server): pbs.Resv[] # Every reservation.
---@field scheduler_restart_cycle fun(self: pbs.Server): nil # Does nothing: the scheduler sees each change at once.

---@class pbs.Queue
---@field name string
---@field queue_type? integer
---@field Priority? integer
---@field max_queuable? integer
---@field total_jobs? integer
---@field state_count? string
---@field max_running? integer
---@field max_queued? string
---@field max_queued_res table<string, string>
---@field acl_host_enable? boolean
---@field acl_hosts? string
---@field acl_user_enable? boolean
---@field acl_users? string
---@field from_route_only? boolean
---@field resources_max pbs.Resources
---@field resources_min pbs.Resources
---@field resources_default pbs.Resources
---@field require_cred_enable? boolean
---@field require_cred? string
---@field max_array_size? integer
---@field comment? string
---@field acl_group_enable? boolean
---@field acl_groups? string
---@field checkpoint_min? integer
---@field rendezvous_retry? integer
---@field reserved_expedite? integer
---@field reserved_sync? integer
---@field default_chunk pbs.Resources
---@field resources_available pbs.Resources
---@field resources_assigned pbs.Resources
---@field kill_delay? integer
---@field max_user_run? integer
---@field max_group_run? integer
---@field max_run? string
---@field max_run_res table<string, string>
---@field max_run_soft? string
---@field max_run_res_soft table<string, string>
---@field hasnodes? boolean
---@field max_user_res pbs.Resources
---@field max_group_res pbs.Resources
---@field max_user_run_soft? integer
---@field max_group_run_soft? integer
---@field max_user_res_soft pbs.Resources
---@field max_group_res_soft pbs.Resources
---@field node_group_key? string
---@field backfill_depth? integer
---@field route_destinations? string
---@field alt_router? boolean
---@field route_held_jobs? boolean
---@field route_waiting_jobs? boolean
---@field route_retry_time? integer
---@field route_lifetime? integer
---@field enabled? boolean
---@field started? boolean
---@field queued_jobs_threshold? string
---@field queued_jobs_threshold_res table<string, string>
---@field partition? string
---@field job fun(self: pbs.Queue, jobid?: any): pbs.Job? # The job with this id, if it is in the queue.
---@field jobs fun(self: pbs.Queue): pbs.Job[] # The queue's jobs.

---@class pbs.Vnode
---@field name string
---@field Mom? string
---@field Port? integer
---@field pbs_version? string
---@field ntype? integer
---@field state? integer
---@field pcpus? integer
---@field Priority? integer
---@field jobs? string
---@field max_running? integer
---@field max_user_run? integer
---@field max_group_run? integer
---@field no_tasks? boolean
---@field pnames? string
---@field resv? string
---@field resources_available pbs.Resources
---@field resources_assigned pbs.Resources
---@field queue? pbs.Queue|string
---@field comment? string
---@field resv_enable? boolean
---@field no_multinode_jobs? boolean
---@field sharing? integer
---@field provision_enable? boolean
---@field current_aoe? string
---@field in_multivnode_host? integer
---@field maintenance_jobs? string
---@field license? string
---@field license_info? integer
---@field topology_info? string
---@field vnode_pool? integer
---@field power_provisioning? boolean
---@field current_eoe? string
---@field partition? string
---@field poweroff_eligible? boolean
---@field last_state_change_time? integer
---@field last_used_time? integer
---@field extract_state_strs fun(self: pbs.Vnode): string[] # The names of the constants that make up its state.
---@field extract_state_ints fun(self: pbs.Vnode): integer[] # The constants that make up its state.

---@class pbs.Management
---@field objname string
---@field attribs pbs.Setting[]
---@field cmd? integer One of `pbs.MGR_CMD_*`.
---@field objtype? integer One of `pbs.MGR_OBJ_*`.
---@field request_time? integer
---@field reply_code? integer 0, or PBS's error number.
---@field reply_auxcode? integer
---@field reply_choice? integer
---@field reply_text? string

---@class pbs.Setting
---@field name string
---@field resource? string
---@field value? string
---@field op? integer One of `pbs.BATCH_OP_*`.
---@field flags? integer
---@field sisters? string[]

pbs.QUEUEJOB = 1
pbs.POSTQUEUEJOB = 134217728
pbs.MODIFYJOB = 2
pbs.MOVEJOB = 8
pbs.CHECKJOB = 268435456
pbs.RUNJOB = 16
pbs.JOBOBIT = 8388608
pbs.RELEASENODES = 536870912
pbs.RESVSUB = 4
pbs.MODIFYRESV = 67108864
pbs.RESV_CONFIRM = 33554432
pbs.RESV_BEGIN = 16777216
pbs.RESV_END = 65536
pbs.PERIODIC = 32768
pbs.MANAGEMENT = 2097152
pbs.MODIFYVNODE = 4194304
pbs.EXECJOB_BEGIN = 64
pbs.EXECJOB_PROLOGUE = 128
pbs.EXECJOB_LAUNCH = 2048
pbs.EXECJOB_PRETERM = 1024
pbs.EXECJOB_EPILOGUE = 256
pbs.EXECJOB_END = 512
pbs.EXECJOB_ABORT = 262144
pbs.EXECJOB_RESIZE = 131072
pbs.EXECJOB_POSTSUSPEND = 524288
pbs.EXECJOB_PRERESUME = 1048576
pbs.EXECHOST_STARTUP = 8192
pbs.EXECHOST_PERIODIC = 4096
pbs.PROVISION = 32
pbs.EXECJOB_ATTACH = 16384
pbs.MOM_EVENTS = 1998784
pbs.HOOK_EVENT_QUEUEJOB = 1
pbs.HOOK_EVENT_POSTQUEUEJOB = 134217728
pbs.HOOK_EVENT_MODIFYJOB = 2
pbs.HOOK_EVENT_MOVEJOB = 8
pbs.HOOK_EVENT_CHECKJOB = 268435456
pbs.HOOK_EVENT_RUNJOB = 16
pbs.HOOK_EVENT_JOBOBIT = 8388608
pbs.HOOK_EVENT_RELEASENODES = 536870912
pbs.HOOK_EVENT_RESVSUB = 4
pbs.HOOK_EVENT_MODIFYRESV = 67108864
pbs.HOOK_EVENT_RESV_CONFIRM = 33554432
pbs.HOOK_EVENT_RESV_BEGIN = 16777216
pbs.HOOK_EVENT_RESV_END = 65536
pbs.HOOK_EVENT_PERIODIC = 32768
pbs.HOOK_EVENT_MANAGEMENT = 2097152
pbs.HOOK_EVENT_MODIFYVNODE = 4194304
pbs.HOOK_EVENT_EXECJOB_BEGIN = 64
pbs.HOOK_EVENT_EXECJOB_PROLOGUE = 128
pbs.HOOK_EVENT_EXECJOB_LAUNCH = 2048
pbs.HOOK_EVENT_EXECJOB_PRETERM = 1024
pbs.HOOK_EVENT_EXECJOB_EPILOGUE = 256
pbs.HOOK_EVENT_EXECJOB_END = 512
pbs.HOOK_EVENT_EXECJOB_ABORT = 262144
pbs.HOOK_EVENT_EXECJOB_RESIZE = 131072
pbs.HOOK_EVENT_EXECJOB_POSTSUSPEND = 524288
pbs.HOOK_EVENT_EXECJOB_PRERESUME = 1048576
pbs.HOOK_EVENT_EXECHOST_STARTUP = 8192
pbs.HOOK_EVENT_EXECHOST_PERIODIC = 4096
pbs.HOOK_EVENT_PROVISION = 32
pbs.HOOK_EVENT_EXECJOB_ATTACH = 16384
pbs.HOOK_EVENT_MOM_EVENTS = 1998784
pbs.JOB_STATE_TRANSIT = 0
pbs.JOB_STATE_QUEUED = 1
pbs.JOB_STATE_HELD = 2
pbs.JOB_STATE_WAITING = 3
pbs.JOB_STATE_RUNNING = 4
pbs.JOB_STATE_EXITING = 5
pbs.JOB_STATE_EXPIRED = 6
pbs.JOB_STATE_BEGUN = 7
pbs.JOB_STATE_MOVED = 8
pbs.JOB_STATE_FINISHED = 9
pbs.JOB_STATE_SUSPEND = 400
pbs.JOB_STATE_SUSPEND_USERACTIVE = 410
pbs.RESV_STATE_NONE = 0
pbs.RESV_STATE_UNCONFIRMED = 1
pbs.RESV_STATE_CONFIRMED = 2
pbs.RESV_STATE_WAIT = 3
pbs.RESV_STATE_TIME_TO_RUN = 4
pbs.RESV_STATE_RUNNING = 5
pbs.RESV_STATE_FINISHED = 6
pbs.RESV_STATE_BEING_DELETED = 7
pbs.RESV_STATE_DELETED = 8
pbs.RESV_STATE_DELETING_JOBS = 9
pbs.RESV_STATE_DEGRADED = 10
pbs.RESV_STATE_BEING_ALTERED = 11
pbs.RESV_STATE_IN_CONFLICT = 12
pbs.SV_STATE_IDLE = 1
pbs.SV_STATE_ACTIVE = 3
pbs.ND_DEFAULT_SHARED = 1
pbs.ND_DEFAULT_EXCL = 2
pbs.ND_IGNORE_EXCL = 3
pbs.ND_FORCE_EXCL = 4
pbs.ND_DEFAULT_EXCLHOST = 5
pbs.ND_FORCE_EXCLHOST = 6
pbs.LOG_DEBUG = 5
pbs.LOG_WARNING = 6
pbs.LOG_ERROR = 7
pbs.EVENT_ERROR = 1
pbs.EVENT_SYSTEM = 2
pbs.EVENT_ADMIN = 4
pbs.EVENT_JOB = 8
pbs.EVENT_JOB_USAGE = 16
pbs.EVENT_SECURITY = 32
pbs.EVENT_SCHED = 64
pbs.EVENT_DEBUG = 128
pbs.EVENT_DEBUG2 = 256
pbs.EVENT_RESV = 512
pbs.EVENT_DEBUG3 = 1024
pbs.EVENT_DEBUG4 = 2048
pbs.EVENT_FORCE = 32768
pbs.JOB_SUBSTATE_UNKNOWN = -1
pbs.JOB_SUBSTATE_TRANSIN = 0
pbs.JOB_SUBSTATE_TRANSICM = 1
pbs.JOB_SUBSTATE_TRNOUT = 2
pbs.JOB_SUBSTATE_TRNOUTCM = 3
pbs.JOB_SUBSTATE_QUEUED = 10
pbs.JOB_SUBSTATE_PRESTAGEIN = 11
pbs.JOB_SUBSTATE_SYNCRES = 13
pbs.JOB_SUBSTATE_STAGEIN = 14
pbs.JOB_SUBSTATE_STAGEGO = 15
pbs.JOB_SUBSTATE_STAGECMP = 16
pbs.JOB_SUBSTATE_HELD = 20
pbs.JOB_SUBSTATE_SYNCHOLD = 21
pbs.JOB_SUBSTATE_DEPNHOLD = 22
pbs.JOB_SUBSTATE_WAITING = 30
pbs.JOB_SUBSTATE_STAGEFAIL = 37
pbs.JOB_SUBSTATE_PRERUN = 41
pbs.JOB_SUBSTATE_RUNNING = 42
pbs.JOB_SUBSTATE_SUSPEND = 43
pbs.JOB_SUBSTATE_SCHSUSP = 45
pbs.JOB_SUBSTATE_EXITING = 50
pbs.JOB_SUBSTATE_STAGEOUT = 51
pbs.JOB_SUBSTATE_STAGEDEL = 52
pbs.JOB_SUBSTATE_EXITED = 53
pbs.JOB_SUBSTATE_ABORT = 54
pbs.JOB_SUBSTATE_KILLSIS = 56
pbs.JOB_SUBSTATE_RUNEPILOG = 57
pbs.JOB_SUBSTATE_OBIT = 58
pbs.JOB_SUBSTATE_TERM = 59
pbs.JOB_SUBSTATE_RERUN = 60
pbs.JOB_SUBSTATE_RERUN1 = 61
pbs.JOB_SUBSTATE_RERUN2 = 62
pbs.JOB_SUBSTATE_RERUN3 = 63
pbs.JOB_SUBSTATE_EXPIRED = 69
pbs.JOB_SUBSTATE_BEGUN = 70
pbs.JOB_SUBSTATE_PROVISION = 71
pbs.JOB_SUBSTATE_WAITING_JOIN_JOB = 72
pbs.JOB_SUBSTATE_TERMINATED = 91
pbs.JOB_SUBSTATE_FINISHED = 92
pbs.JOB_SUBSTATE_FAILED = 93
pbs.JOB_SUBSTATE_MOVED = 94
pbs.JOB_SUBSTATE_DELJOB = 153
pbs.ND_FREE = 0
pbs.ND_OFFLINE = 1
pbs.ND_DOWN = 2
pbs.ND_UNRESOLVABLE = 8
pbs.ND_JOBBUSY = 16
pbs.ND_STALE = 32
pbs.ND_JOB_EXCLUSIVE = 64
pbs.ND_BUSY = 128
pbs.ND_PROV = 2048
pbs.ND_WAIT_PROV = 4096
pbs.ND_RESV_EXCLUSIVE = 8192
pbs.ND_SLEEP = 262144
pbs.ND_STATE_FREE = 0
pbs.ND_STATE_OFFLINE = 1
pbs.ND_STATE_DOWN = 2
pbs.ND_STATE_UNRESOLVABLE = 8
pbs.ND_STATE_JOBBUSY = 16
pbs.ND_STATE_STALE = 32
pbs.ND_STATE_JOB_EXCLUSIVE = 64
pbs.ND_STATE_BUSY = 128
pbs.ND_STATE_PROV = 2048
pbs.ND_STATE_WAIT_PROV = 4096
pbs.ND_STATE_RESV_EXCLUSIVE = 8192
pbs.ND_STATE_SLEEP = 262144
pbs.ND_STATE_DELETED = 4
pbs.ND_STATE_UNKNOWN = 256
pbs.ND_STATE_NEEDS_HELLOSVR = 512
pbs.ND_STATE_INIT = 1024
pbs.ND_STATE_OFFLINE_BY_MOM = 16384
pbs.ND_STATE_MARKEDDOWN = 32768
pbs.ND_STATE_NEED_ADDRS = 65536
pbs.ND_STATE_MAINTENANCE = 131072
pbs.ND_STATE_NEED_CREDENTIALS = 524288
pbs.ND_STATE_VNODE_UNAVAILABLE = 409903
pbs.ND_PBS = 0
pbs.QTYPE_EXECUTION = 1
pbs.QTYPE_ROUTE = 2
pbs.SV_STATE_HOT = 2
pbs.SV_STATE_SHUTDEL = 4
pbs.SV_STATE_SHUTIMM = 5
pbs.SV_STATE_SHUTSIG = 6
pbs.MGR_CMD_NONE = -1
pbs.MGR_CMD_CREATE = 0
pbs.MGR_CMD_DELETE = 1
pbs.MGR_CMD_SET = 2
pbs.MGR_CMD_UNSET = 3
pbs.MGR_CMD_LIST = 4
pbs.MGR_CMD_PRINT = 5
pbs.MGR_CMD_ACTIVE = 6
pbs.MGR_CMD_IMPORT = 7
pbs.MGR_CMD_EXPORT = 8
pbs.MGR_CMD_LAST = 9
pbs.MGR_OBJ_NONE = -1
pbs.MGR_OBJ_SERVER = 0
pbs.MGR_OBJ_QUEUE = 1
pbs.MGR_OBJ_JOB = 2
pbs.MGR_OBJ_NODE = 3
pbs.MGR_OBJ_RESV = 4
pbs.MGR_OBJ_RSC = 5
pbs.MGR_OBJ_SCHED = 6
pbs.MGR_OBJ_HOST = 7
pbs.MGR_OBJ_HOOK = 8
pbs.MGR_OBJ_PBS_HOOK = 9
pbs.MGR_OBJ_LAST = 12
pbs.BRP_CHOICE_NULL = 1
pbs.BRP_CHOICE_Queue = 2
pbs.BRP_CHOICE_RdytoCom = 3
pbs.BRP_CHOICE_Commit = 4
pbs.BRP_CHOICE_Select = 5
pbs.BRP_CHOICE_Status = 6
pbs.BRP_CHOICE_Text = 7
pbs.BRP_CHOICE_Locate = 8
pbs.BRP_CHOICE_RescQuery = 9
pbs.BRP_CHOICE_PreemptJobs = 10
pbs.BATCH_OP_SET = 0
pbs.BATCH_OP_UNSET = 1
pbs.BATCH_OP_INCR = 2
pbs.BATCH_OP_DECR = 3
pbs.BATCH_OP_EQ = 4
pbs.BATCH_OP_NE = 5
pbs.BATCH_OP_GE = 6
pbs.BATCH_OP_GT = 7
pbs.BATCH_OP_LE = 8
pbs.BATCH_OP_LT = 9
pbs.BATCH_OP_DFLT = 10
pbs.ATR_VFLAG_SET = 1
pbs.ATR_VFLAG_MODIFY = 2
pbs.ATR_VFLAG_DEFLT = 4
pbs.ATR_VFLAG_MODCACHE = 8
pbs.ATR_VFLAG_INDIRECT = 16
pbs.ATR_VFLAG_TARGET = 32
pbs.ATR_VFLAG_HOOK = 64
pbs.REVERSE_ATR_VFLAGS = {} ---@type table<integer, string>
pbs.REVERSE_BATCH_OPS = {} ---@type table<integer, string>
pbs.REVERSE_BRP_CHOICES = {} ---@type table<integer, string>
pbs.REVERSE_HOOK_EVENT = {} ---@type table<integer, string>
pbs.REVERSE_JOB_STATE = {} ---@type table<integer, string>
pbs.REVERSE_JOB_SUBSTATE = {} ---@type table<integer, string>
pbs.REVERSE_MGR_CMDS = {} ---@type table<integer, string>
pbs.REVERSE_MGR_OBJS = {} ---@type table<integer, string>
pbs.REVERSE_NODE_STATE = {} ---@type table<integer, string>
pbs.REVERSE_RESV_STATE = {} ---@type table<integer, string>

return pbs
