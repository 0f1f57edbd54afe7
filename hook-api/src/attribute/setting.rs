//! One setting of the directive that a management hook is told of.

use super::PLAIN;
use crate::Type::{Long, Sequence};

attributes! { Setting;
    RESOURCE "resource" PLAIN, Nobody;
    VALUE "value" PLAIN, Nobody;
    /// One of `pbs.BATCH_OP_*`.
    OP "op" Long, Nobody;
    FLAGS "flags" Long, Nobody;
    SISTERS "sisters" Sequence, Nobody;
}
