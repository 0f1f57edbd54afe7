//! The attributes of a resource's definition.

use super::PLAIN;

attributes! { Resource;
    TYPE "type" PLAIN, Manager;
    FLAG "flag" PLAIN, Manager;
}
