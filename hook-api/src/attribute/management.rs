//! What a management hook is told of a directive.

use super::PLAIN;
use crate::Type::{Long, Time};

attributes! { Management;
    /// One of `pbs.MGR_CMD_*`.
    CMD "cmd" Long, Nobody;
    /// One of `pbs.MGR_OBJ_*`.
    OBJTYPE "objtype" Long, Nobody;
    REQUEST_TIME "request_time" Time, Nobody;
    /// 0, or PBS's error number.
    REPLY_CODE "reply_code" Long, Nobody;
    REPLY_AUXCODE "reply_auxcode" Long, Nobody;
    REPLY_CHOICE "reply_choice" Long, Nobody;
    REPLY_TEXT "reply_text" PLAIN, Nobody;
}
