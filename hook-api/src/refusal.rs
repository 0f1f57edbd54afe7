//! Why the server said no: PBS's error number and line, and the cause that Grapnel adds.

use serde::{Deserialize, Serialize};

macro_rules! codes {
    ($($name:ident = $number:literal $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Code { $($name),* }

        impl Code {
            pub fn number(self) -> u16 {
                match self { $(Self::$name => $number),* }
            }

            /// The words that programs which drive PBS look for.
            pub fn text(self) -> &'static str {
                match self { $(Self::$name => $text),* }
            }
        }
    };
}

codes! {
    UnknownJob = 15001 "Unknown Job Id",
    UnknownAttribute = 15002 "Undefined attribute ",
    ReadOnly = 15003 "Cannot set attribute, read only or insufficient permission ",
    InvalidRequest = 15004 "Invalid request",
    Unauthorized = 15007 "Unauthorized Request ",
    System = 15010 "System error: ",
    UnknownSignal = 15013 "Unknown/illegal signal name",
    BadValue = 15014 "Illegal attribute or resource value",
    FixedWhileRunning = 15015 "Cannot modify attribute while job running ",
    BadState = 15016 "Request invalid for state of job",
    UnknownQueue = 15018 "Unknown queue",
    QueueDisabled = 15021 "Queue is not enabled",
    QueueAccess = 15022 "Access to queue is denied",
    BadUser = 15023 "Bad UID for job execution",
    QueueExists = 15025 "Queue already exists",
    ObjectBusy = 15027 "Cannot delete busy object",
    Unsupported = 15029 "No support for requested service",
    QueueIncomplete = 15030 "Cannot enable queue, incomplete definition",
    Protocol = 15031 "Batch protocol error",
    UnknownResource = 15035 "Unknown resource",
    ExceedsLimits = 15036 "Job violates queue and/or server resource limits",
    NoDefaultQueue = 15037 "No default queue specified",
    NotRerunnable = 15038 "job is not rerunnable",
    RouteRejected = 15039 "Job rejected by all possible destinations",
    Unavailable = 15044 "Resource temporarily unavailable",
    BadGroup = 15045 "Bad GID for job execution",
    QueueFull = 15046 "Maximum number of jobs already in queue",
    BadDependency = 15054 "Invalid Job Dependency",
    UnknownNode = 15062 "Unknown node ",
    NodeExists = 15066 "Node name already exists",
    UnknownResv = 15084 "Unknown Reservation Id",
    BadTime = 15086 "Bad time specification(s)",
    BadNodes = 15089 "node(s) specification error",
    ArrayTooLarge = 15107 "Array job exceeds server or queue size limit",
    NotInSelect = 15108 "Resource invalid in \"select\" specification",
    LooseWithSelect = 15109 "\"-lresource=\" cannot be used with \"select\" or \"place\", resource is",
    NodesWithSelect = 15110 "Cannot be used with select or place",
    PlaceWithoutSelect = 15111 "Cannot have \"place\" without \"select\"",
    DuplicateResource = 15116 "duplicated resource within a section of a select specification, resource is",
    WeeklyTooLong = 15128 "WEEKLY recurrence duration cannot exceed 1 week",
    DailyTooLong = 15129 "DAILY recurrence duration cannot exceed 24 hours",
    HourlyTooLong = 15130 "HOURLY recurrence duration cannot exceed 1 hour",
    BadRecurrence = 15133 "Undefined iCalendar syntax",
    EndlessRecurrence = 15134 "Undefined iCalendar syntax. A valid COUNT or UNTIL is required",
    BadTimeZone = 15135 "Unrecognized PBS_TZID environment variable",
    Hook = 15136 "request rejected by a hook",
    JobFinished = 15139 "Job has finished",
    ResourceBusy = 15174 "Resource busy on job or reservation",
    ScriptTooLarge = 15175 "jobscript size exceeded the jobscript_max_size",
    ResvNotEmpty = 15178 "Reservation not empty",
    LaterOccurrence = 15179 "Requested time(s) will interfere with a later occurrence",
    JobInResv = 15181 "Reservation may not be created from a job already within a reservation",
    ResvFromArray = 15182 "Reservation may not be created from an array job",
    SelectNotSubset = 15183 "New select must be made up of a subset of the original chunks",
    YearlyTooLong = 15126 "YEARLY recurrence duration cannot exceed 1 year",
    MonthlyTooLong = 15127 "MONTHLY recurrence duration cannot exceed 1 month",
    MinutelyTooLong = 15131 "MINUTELY recurrence duration cannot exceed 1 minute",
    SecondlyTooLong = 15132 "SECONDLY recurrence duration cannot exceed 1 second",
    WrongQueueType = 15026 "Warning: type of queue",
    Duplicate = 15055 "Duplicate entry in list ",
    ResvNotAllowed = 15094 "Requestor not authorized to make reservations",
NotText = 15100 "Resource is not of type string or array_of_strings",
    TooManyJobs = 15142 "would exceed a limit on jobs",
    TooMuchQueued = 15143 "would exceed a limit on a resource",
    NotAnArray = 15231 "Attribute has to be set on an array job",
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{text}{}", cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default())]
pub struct Refusal {
    pub code: Code,
    /// PBS's own line.
    pub text: String,
    /// Shown after it, in a line that starts with `grapnel: `.
    pub cause: Option<String>,
}

impl Refusal {
    /// The exit status of the command that was refused.
    pub fn exit_status(&self) -> u8 {
        (self.code.number() % 256) as u8
    }

    pub fn because(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// The most telling text that there is.
    pub fn reason(&self) -> &str {
        self.cause.as_deref().unwrap_or(&self.text)
    }
}

impl From<Code> for Refusal {
    fn from(code: Code) -> Self {
        code.saying(code.text())
    }
}

impl Code {
    /// PBS's usual line, and a cause.
    pub fn because(self, cause: impl Into<String>) -> Refusal {
        Refusal::from(self).because(cause)
    }

    /// A line other than the usual one.
    pub fn saying(self, text: impl Into<String>) -> Refusal {
        Refusal { code: self, text: text.into(), cause: None }
    }

    /// The usual line, then a colon and a name.
    pub fn naming(self, name: &str) -> Refusal {
        self.saying(format!("{}: {name}", self.text()))
    }

    /// The usual line, then an attribute and perhaps its resource.
    pub fn at(self, attribute: &str, resource: Option<&str>) -> Refusal {
        let resource = resource.map(|name| format!(".{name}")).unwrap_or_default();
        self.saying(format!("{} {attribute}{resource}", self.text()))
    }
}
