//! The scheduler's attributes.

use super::{INERT, PLAIN};
use crate::Type::{Bool, Duration, Float, Long};

attributes! { Sched;
    HOST "sched_host" PLAIN, Manager, INERT;
    CYCLE_LENGTH "sched_cycle_length" Duration, Operator, INERT;
    DO_NOT_SPAN_PSETS "do_not_span_psets" Bool, Operator;
    ONLY_EXPLICIT_PSETS "only_explicit_psets" Bool, Operator;
    PREEMPT_ENFORCE_RESUMPTION "sched_preempt_enforce_resumption" Bool, Manager, INERT;
    PREEMPT_TARGETS_ENABLE "preempt_targets_enable" Bool, Manager, INERT;
    JOB_SORT_FORMULA_THRESHOLD "job_sort_formula_threshold" Float, Manager, INERT;
    THROUGHPUT_MODE "throughput_mode" Bool, Manager, INERT;
    JOB_RUN_WAIT "job_run_wait" PLAIN, Manager, INERT;
    OPT_BACKFILL_FUZZY "opt_backfill_fuzzy" PLAIN, Manager, INERT;
    PARTITION "partition" PLAIN, Manager, INERT;
    PRIV "sched_priv" PLAIN, Manager, INERT;
    LOG "sched_log" PLAIN, Manager, INERT;
    SCHEDULING "scheduling" Bool, Manager;
    SCHEDULER_ITERATION "scheduler_iteration" Long, Manager, INERT;
    USER "sched_user" PLAIN, Manager, INERT;
    COMMENT "comment" PLAIN, Manager;
    STATE "state" PLAIN, Nobody;
    PREEMPT_QUEUE_PRIO "preempt_queue_prio" Long, Manager, INERT;
    PREEMPT_PRIO "preempt_prio" PLAIN, Manager, INERT;
    PREEMPT_ORDER "preempt_order" PLAIN, Manager, INERT;
    PREEMPT_SORT "preempt_sort" PLAIN, Manager, INERT;
    LOG_EVENTS "log_events" Long, Operator, INERT;
    JOB_SORT_FORMULA "job_sort_formula" PLAIN, Manager, INERT;
    SERVER_DYN_RES_ALARM "server_dyn_res_alarm" Long, Manager, INERT;
    ATTR_UPDATE_PERIOD "attr_update_period" Long, Manager, INERT;
    PORT "sched_port" Long, Manager, INERT;
}
