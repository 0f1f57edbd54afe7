//! A reservation's attributes.

use super::{ACL, AT_CREATION, HOOKS_ONLY, INERT, PLAIN, PRIVATE, RANK};
use crate::Type::{Choice, Duration, List, Long, Ref, Resources, Text, Time, Vars};
use crate::{Event, Events, Kind, Syntax};

pub const STATES: &[(&str, i64)] = &[
    ("RESV_NONE", 0),
    ("RESV_UNCONFIRMED", 1),
    ("RESV_CONFIRMED", 2),
    ("RESV_WAIT", 3),
    ("RESV_TIME_TO_RUN", 4),
    ("RESV_RUNNING", 5),
    ("RESV_FINISHED", 6),
    ("RESV_BEING_DELETED", 7),
    ("RESV_DELETED", 8),
    ("RESV_DELETING_JOBS", 9),
    ("RESV_DEGRADED", 10),
    ("RESV_BEING_ALTERED", 11),
    ("RESV_IN_CONFLICT", 12),
];

const SUBMISSION: Events = Events::of(&[Event::ResvSub]);
const ADMISSION: Events = Events::of(&[Event::ResvSub, Event::ModifyResv]);

attributes! { Resv;
    NAME "Reserve_Name" Text(Syntax::JobName), User, 0, ADMISSION;
    OWNER "Reserve_Owner" PLAIN, Nobody;
    STATE "reserve_state" Choice(STATES), Nobody;
    SUBSTATE "reserve_substate" Long, Nobody;
    START "reserve_start" Time, User, 0, ADMISSION;
    END "reserve_end" Time, User, 0, ADMISSION;
    DURATION "reserve_duration" Duration, User, 0, ADMISSION;
    QUEUE "queue" Ref(Kind::Queue), Nobody;
    RESOURCE_LIST "Resource_List" Resources, User, 0, ADMISSION;
    SCHEDSELECT "schedselect" Text(Syntax::Select), Nobody;
    NODES "resv_nodes" Text(Syntax::ExecVnode), Nobody;
    USER_LIST "User_List" List(Syntax::User), User, AT_CREATION | INERT, SUBMISSION;
    GROUP_LIST "group_list" List(Syntax::Group), User, AT_CREATION | INERT, SUBMISSION;
    AUTHORIZED_USERS "Authorized_Users" ACL, User, 0, ADMISSION;
    AUTHORIZED_GROUPS "Authorized_Groups" ACL, User, 0, ADMISSION;
    AUTHORIZED_HOSTS "Authorized_Hosts" ACL, User, 0, ADMISSION;
    SERVER "server" Ref(Kind::Server), Nobody;
    ACCOUNT "Account_Name" PLAIN, User, 0, ADMISSION;
    CTIME "ctime" Time, Nobody;
    MAIL_POINTS "Mail_Points" Text(Syntax::MailPoints), User, INERT, ADMISSION;
    MAIL_USERS "Mail_Users" List(Syntax::Email), User, INERT, ADMISSION;
    MTIME "mtime" Time, Nobody;
    PRIORITY "Priority" RANK, User, INERT, ADMISSION;
    INTERACTIVE "interactive" Long, User, 0, ADMISSION;
    VARIABLE_LIST "Variable_List" Vars, User, AT_CREATION | PRIVATE, SUBMISSION;
    EUSER "euser" PLAIN, Nobody;
    EGROUP "egroup" PLAIN, Nobody;
    /// The queued job for which the reservation is made.
    QMOVE "qmove" Text(Syntax::Word), User, AT_CREATION;
    RRULE "reserve_rrule" PLAIN, User, AT_CREATION, SUBMISSION;
    INDEX "reserve_index" Long, Nobody;
    COUNT "reserve_count" Long, Nobody;
    TIMEZONE "reserve_timezone" Text(Syntax::Word), User, AT_CREATION, SUBMISSION;
    RETRY "reserve_retry" Time, Nobody;
    DELETE_IDLE_TIME "delete_idle_time" Duration, User, 0, ADMISSION;
    JOB "reserve_job" Text(Syntax::Word), User, AT_CREATION;
    SUBMIT_HOST "Submit_Host" PLAIN, Nobody;
    PARTITION "partition" PLAIN, Nobody;
    /// When the reservation would start, whichever of its times the request gives.
    EFFECTIVE_START "effective_start" Time, Nobody, HOOKS_ONLY;
    /// When it would end.
    EFFECTIVE_END "effective_end" Time, Nobody, HOOKS_ONLY;
    /// How long it would last.
    EFFECTIVE_DURATION "effective_duration" Duration, Nobody, HOOKS_ONLY;
    RESERVE_ID "reserve_ID" PLAIN, Nobody, HOOKS_ONLY;
    STANDING "reserve_standing" Long, Nobody, HOOKS_ONLY;
    RESOURCES_USED "resources_used" Resources, Nobody;
    HASHNAME "hashname" PLAIN, Nobody;
    CREDENTIAL_ID "credential_id" PLAIN, Nobody;
}
