//! The values that attributes and resources hold.

mod duration;
mod resources;
mod size;
mod vars;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use duration::Duration;
pub use resources::Resources;
pub(crate) use resources::compare_names;
pub use size::Size;
pub use vars::Vars;

use crate::Text;

/// Cheap to clone. Variants are stored by position: add new ones at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Bool(bool),
    Long(i64),
    Float(f64),
    Size(Size),
    Duration(Duration),
    Text(Text),
    List(Arc<[Text]>),
    Resources(Resources),
    Vars(Vars),
}

impl Value {
    pub fn list<T: Into<Text>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn seconds(seconds: i64) -> Self {
        Self::Duration(Duration::from_seconds(seconds))
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    /// A whole number, a duration's seconds or a size's bytes.
    pub fn as_long(&self) -> Option<i64> {
        match self {
            Self::Long(number) => Some(*number),
            Self::Duration(duration) => Some(duration.seconds()),
            Self::Size(size) => Some(size.bytes()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            other => other.as_long().map(|number| number as f64),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list; a text is a list of one.
    pub fn items(&self) -> &[Text] {
        match self {
            Self::List(items) => items,
            Self::Text(text) => std::slice::from_ref(text),
            _ => &[],
        }
    }

    pub fn as_resources(&self) -> Option<&Resources> {
        match self {
            Self::Resources(resources) => Some(resources),
            _ => None,
        }
    }

    pub fn as_vars(&self) -> Option<&Vars> {
        match self {
            Self::Vars(vars) => Some(vars),
            _ => None,
        }
    }

    /// Orders amounts. Other values have no order.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self.as_long(), other.as_long()) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => self.as_float()?.partial_cmp(&other.as_float()?),
        }
    }

    /// `None` if the values are not amounts of one type, or the sum overflows.
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::Long(left), Self::Long(right)) => Self::Long(left.checked_add(*right)?),
            (Self::Float(left), Self::Float(right)) => Self::Float(Some(left + right).filter(|sum| sum.is_finite())?),
            (Self::Size(left), Self::Size(right)) => Self::Size(left.checked_add(*right)?),
            (Self::Duration(left), Self::Duration(right)) => {
                Self::seconds(left.seconds().checked_add(right.seconds())?)
            }
            _ => return None,
        })
    }

    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::Long(left), Self::Long(right)) => Self::Long(left.checked_sub(*right)?),
            (Self::Float(left), Self::Float(right)) => Self::Float(Some(left - right).filter(|rest| rest.is_finite())?),
            (Self::Size(left), Self::Size(right)) => Self::Size(left.checked_sub(*right)?),
            (Self::Duration(left), Self::Duration(right)) => {
                Self::seconds(left.seconds().checked_sub(right.seconds()).filter(|rest| *rest >= 0)?)
            }
            _ => return None,
        })
    }

    pub fn checked_mul(&self, count: u32) -> Option<Self> {
        Some(match self {
            Self::Long(number) => Self::Long(number.checked_mul(count.into())?),
            Self::Float(number) => Self::Float(Some(number * f64::from(count)).filter(|product| product.is_finite())?),
            Self::Size(size) => Self::Size(size.checked_mul(count.into())?),
            Self::Duration(duration) => Self::seconds(duration.seconds().checked_mul(count.into())?),
            _ => return None,
        })
    }

    /// The value as the server stores it: durations forget how they were typed.
    pub fn canonical(self) -> Self {
        match self {
            Self::Duration(duration) => Self::seconds(duration.seconds()),
            Self::Resources(resources) => Self::Resources(resources.canonical()),
            other => other,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => out.write_str(if *flag { "True" } else { "False" }),
            Self::Long(number) => number.fmt(out),
            // Twelve digits hide the error that sums of decimal fractions gather.
            Self::Float(number) => format!("{number:.11e}").parse().unwrap_or(*number).fmt(out),
            Self::Size(size) => size.fmt(out),
            Self::Duration(duration) => duration.fmt(out),
            Self::Text(text) => out.write_str(text),
            Self::List(items) => items.iter().enumerate().try_for_each(|(position, item)| {
                out.write_str(if position == 0 { "" } else { "," })?;
                out.write_str(item)
            }),
            Self::Resources(resources) => resources.fmt(out),
            Self::Vars(vars) => vars.fmt(out),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Long, f64 => Float, Size => Size, Duration => Duration, Text => Text, &str => Text,
    String => Text, Resources => Resources, Vars => Vars);
