//! A job's attributes.

use super::{AT_CREATION, COUNT, FUTURE, HOOKS_ONLY, INERT, PLAIN, PRIVATE, RANK, RUNNING};
use crate::Type::{Bool, Choice, Duration, List, Long, Ref, Resources, Sequence, Text, Time, Vars};
use crate::{Event, Events, Kind, Syntax};

pub const STATES: &[(&str, i64)] = &[
    ("T", 0),
    ("Q", 1),
    ("H", 2),
    ("W", 3),
    ("R", 4),
    ("E", 5),
    ("X", 6),
    ("B", 7),
    ("M", 8),
    ("F", 9),
    ("S", 400),
    ("U", 410),
];

const ADMISSION: Events = Events::of(&[Event::QueueJob, Event::PostQueueJob, Event::ModifyJob]);
const UNTIL_RUN: Events = ADMISSION.and(Events::of(&[Event::RunJob]));
const ALWAYS: Events = UNTIL_RUN.and(Events::ON_HOST);

attributes! { Job;
    NAME "Job_Name" Text(Syntax::JobName), User, RUNNING, ADMISSION;
    OWNER "Job_Owner" PLAIN, Nobody;
    RESOURCES_USED "resources_used" Resources, Nobody, 0, Events::ON_HOST;
    STATE "job_state" Choice(STATES), Nobody;
    QUEUE "queue" Ref(Kind::Queue), User, AT_CREATION, Events::of(&[Event::QueueJob, Event::MoveJob]);
    SERVER "server" Ref(Kind::Server), Nobody;
    ACCOUNT "Account_Name" PLAIN, User, 0, UNTIL_RUN;
    CHECKPOINT "Checkpoint" Text(Syntax::Checkpoint), User, RUNNING | INERT, ADMISSION;
    CTIME "ctime" Time, Nobody;
    DEPEND "depend" List(Syntax::Depend), User, 0, UNTIL_RUN;
    ERROR_PATH "Error_Path" Text(Syntax::Class("path")), User, 0, UNTIL_RUN;
    EXEC_HOST "exec_host" Text(Syntax::ExecHost), Nobody;
    EXEC_VNODE "exec_vnode" Text(Syntax::ExecVnode), Nobody;
    EXECUTION_TIME "Execution_Time" Time, User, RUNNING | FUTURE, ALWAYS;
    GROUP_LIST "group_list" List(Syntax::Group), User, 0, ADMISSION;
    HOLD_TYPES "Hold_Types" Text(Syntax::HoldTypes), User, RUNNING, ALWAYS;
    JOIN_PATH "Join_Path" Text(Syntax::JoinPath), User, 0, ADMISSION;
    KEEP_FILES "Keep_Files" Text(Syntax::KeepFiles), User, 0, ADMISSION;
    MAIL_POINTS "Mail_Points" Text(Syntax::MailPoints), User, RUNNING | INERT, ADMISSION;
    MAIL_USERS "Mail_Users" List(Syntax::Email), User, RUNNING | INERT, ADMISSION;
    MTIME "mtime" Time, Nobody;
    OUTPUT_PATH "Output_Path" Text(Syntax::Class("path")), User, 0, UNTIL_RUN;
    PRIORITY "Priority" RANK, User, RUNNING | INERT, ADMISSION;
    QTIME "qtime" Time, Nobody;
    REMOVE_FILES "Remove_Files" Text(Syntax::OneOf(&["o", "e", "oe", "eo"])), User, 0, ADMISSION;
    RERUNABLE "Rerunable" Bool, User, RUNNING, ADMISSION;
    RESOURCE_LIST "Resource_List" Resources, User, RUNNING, ALWAYS;
    SCHEDSELECT "schedselect" Text(Syntax::Select), Nobody;
    STIME "stime" Time, Nobody;
    OBITTIME "obittime" Time, Nobody;
    SESSION_ID "session_id" Long, Nobody;
    SHELL "Shell_Path_List" List(Syntax::Path), User, RUNNING, ADMISSION;
    SANDBOX "sandbox" Text(Syntax::OneOf(&["HOME", "O_WORKDIR", "PRIVATE"])), User, 0, ADMISSION;
    JOBDIR "jobdir" PLAIN, Nobody;
    STAGEIN "stagein" List(Syntax::Staging), User, 0, ADMISSION;
    STAGEOUT "stageout" List(Syntax::Staging), User, 0, ADMISSION;
    SUBSTATE "substate" Long, Nobody;
    USER_LIST "User_List" List(Syntax::User), User, 0, ADMISSION;
    VARIABLE_LIST "Variable_List" Vars, User, PRIVATE, ALWAYS;
    EUSER "euser" PLAIN, Nobody;
    EGROUP "egroup" PLAIN, Nobody;
    QUEUE_RANK "queue_rank" Long, Nobody, HOOKS_ONLY;
    COMMENT "comment" PLAIN, Operator, RUNNING, ALWAYS;
    ETIME "etime" Time, Nobody;
    RESERVE_ID "reserve_ID" PLAIN, Nobody;
    /// The digits of an octal mask, read as a decimal number.
    UMASK "umask" COUNT, User, 0, ADMISSION;
    BLOCK "block" Bool, User, AT_CREATION, Events::of(&[Event::QueueJob]);
    RUN_COUNT "run_count" COUNT, User, RUNNING, ADMISSION;
    ELIGIBLE_TIME "eligible_time" Duration, Operator, RUNNING | INERT, ADMISSION;
    STAGEOUT_STATUS "Stageout_status" Long, Nobody;
    EXIT_STATUS "Exit_status" Long, Nobody;
    SUBMIT_ARGUMENTS "Submit_arguments" PLAIN, User, AT_CREATION | PRIVATE;
    EXECUTABLE "executable" PLAIN, User, AT_CREATION | PRIVATE, Events::of(&[Event::QueueJob]);
    ARGUMENT_LIST "argument_list" Sequence, User, AT_CREATION | PRIVATE, Events::of(&[Event::QueueJob]);
    ARRAY "array" Bool, Nobody;
    ARRAY_ID "array_id" PLAIN, Nobody;
    ARRAY_INDEX "array_index" Long, Nobody;
    ARRAY_STATE_COUNT "array_state_count" PLAIN, Nobody;
    ARRAY_INDICES_SUBMITTED "array_indices_submitted" Text(Syntax::Range), User, AT_CREATION, Events::of(&[Event::QueueJob]);
    ARRAY_INDICES_REMAINING "array_indices_remaining" PLAIN, Nobody;
    ESTIMATED "estimated" Resources, Nobody;
    HISTORY_TIMESTAMP "history_timestamp" Long, Nobody;
    PROJECT "project" Text(Syntax::Class("project")), User, 0, UNTIL_RUN;
    TOPJOB_INELIGIBLE "topjob_ineligible" Bool, Manager, RUNNING, ADMISSION;
    RELEASE_ON_STAGEOUT "release_nodes_on_stageout" Bool, User, RUNNING, ALWAYS;
    TOLERATE_NODE_FAILURES "tolerate_node_failures" Text(Syntax::OneOf(&["all", "job_start", "none"])), User, RUNNING, UNTIL_RUN;
    SUBMIT_HOST "Submit_Host" PLAIN, Nobody;
    CREATE_RESV "create_resv_from_job" Bool, User, 0, UNTIL_RUN;
    MAX_RUN_SUBJOBS "max_run_subjobs" COUNT, User, RUNNING, ADMISSION;
    /// The name of the queue that the job is in or bound for, also when the user named none.
    QUEUE_NAME "queue_name" PLAIN, Nobody, HOOKS_ONLY;
    RESV "resv" Ref(Kind::Resv), Nobody, HOOKS_ONLY;
    NO_STDIO_SOCKETS "no_stdio_sockets" Bool, User, INERT, ADMISSION;
    INTERACTIVE "interactive" Bool, Nobody;
    EXEC_HOST2 "exec_host2" Text(Syntax::ExecHost), Nobody, HOOKS_ONLY;
    QUEUE_TYPE "queue_type" PLAIN, Nobody, HOOKS_ONLY;
    RUN_VERSION "run_version" Long, Nobody, HOOKS_ONLY;
    HASHNAME "hashname" PLAIN, Nobody;
    SCHED_HINT "sched_hint" Long, Manager, INERT;
    ALT_ID "alt_id" PLAIN, Nobody;
    ACCOUNTING_ID "accounting_id" PLAIN, Nobody;
    ACCRUE_TYPE "accrue_type" Long, Nobody;
    JOB_KILL_DELAY "job_kill_delay" Long, Nobody;
    FORWARD_X11_COOKIE "forward_x11_cookie" PLAIN, Nobody;
    FORWARD_X11_PORT "forward_x11_port" Long, Nobody;
    GUI "gui" Bool, Nobody;
    PTIME "ptime" Time, Nobody;
    TOPJOB "topjob" Bool, Nobody;
    RESOURCES_RELEASED "resources_released" PLAIN, Nobody;
    RESOURCE_RELEASED_LIST "resource_released_list" Resources, Nobody;
    RESOURCE_LIST_ORIG "Resource_List_orig" Resources, Nobody, HOOKS_ONLY;
    CREDENTIAL_ID "credential_id" PLAIN, Nobody;
    CREDENTIAL_VALIDITY "credential_validity" Time, Nobody;
    PSET "pset" PLAIN, Nobody;
}
