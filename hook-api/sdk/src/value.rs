//! What attributes and resources hold.

use std::fmt::{self, Display};
use std::ops::{Add, Div, Mul, Sub};
use std::str::FromStr;
use std::time::Duration;

use crate::Object;
use crate::host::{self, Amount, Value as Raw};

/// Any value, or none. It prints as PBS spells it.
///
/// An accessor gives `None` for a value that is unset, and panics for one of another type.
#[derive(Clone, Debug)]
pub struct Value(pub(crate) Raw);

macro_rules! accessors {
    ($($(#[$doc:meta])* $name:ident -> $type:ty, $what:literal, $($pattern:pat => $result:expr),+;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Option<$type> {
            match &self.0 {
                Raw::Unset => None,
                $($pattern => Some($result),)+
                _ => panic!("\"{self}\" is not {}", $what),
            }
        }
    )*};
}

impl Value {
    /// To assign it is to unset.
    pub const UNSET: Self = Self(Raw::Unset);

    /// Whether there is a value.
    pub fn is_set(&self) -> bool {
        !matches!(self.0, Raw::Unset)
    }

    /// A value of any type, as it prints.
    pub fn text(&self) -> Option<String> {
        self.is_set().then(|| self.to_string())
    }

    accessors! {
        /// A boolean.
        flag -> bool, "a boolean", Raw::Boolean(flag) => *flag;
        /// A whole number, a time or a constant.
        long -> i64, "a whole number", Raw::Long(number) => *number;
        /// Any number.
        float -> f64, "a number", Raw::Float(number) => *number, Raw::Long(number) => *number as f64;
        /// A size.
        size -> Size, "a size", Raw::Size(size) => Size(size.number);
        /// A duration.
        duration -> Duration, "a duration", Raw::Duration(duration) => Duration::from_secs(duration.number);
        /// A variable, byte for byte.
        bytes -> &[u8], "text", Raw::Bytes(bytes) => bytes, Raw::Text(text) => text.as_bytes();
        /// A list of numbers.
        numbers -> &[i64], "a list of numbers", Raw::Numbers(numbers) => numbers;
    }

    /// An object, such as a job's `queue`.
    #[track_caller]
    pub fn object(&self) -> Option<Object> {
        match &self.0 {
            Raw::Object(handle) => Some(Object(*handle)),
            Raw::Unset => None,
            // As on PBS, the queue of a job that names none is empty text.
            Raw::Text(text) if text.is_empty() => None,
            _ => panic!("\"{self}\" is not an object"),
        }
    }

    /// A list of objects. It is empty when unset.
    #[track_caller]
    pub fn objects(&self) -> Vec<Object> {
        match &self.0 {
            Raw::Objects(handles) => handles.iter().copied().map(Object).collect(),
            _ => self.object().into_iter().collect(),
        }
    }

    /// A list, or text with commas such as a string array. It is empty when unset.
    pub fn list(&self) -> Vec<String> {
        match &self.0 {
            Raw::Texts(texts) => texts.clone(),
            _ => self.to_string().split_terminator(',').map(String::from).collect(),
        }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn joined(items: impl Iterator<Item = impl ToString>) -> String {
            items.map(|item| item.to_string()).collect::<Vec<_>>().join(",")
        }
        match &self.0 {
            Raw::Unset | Raw::Entries => Ok(()),
            Raw::Boolean(flag) => out.pad(if *flag { "True" } else { "False" }),
            Raw::Long(number) => number.fmt(out),
            Raw::Float(number) => number.fmt(out),
            Raw::Size(amount) | Raw::Duration(amount) => out.pad(&amount.spelling),
            Raw::Text(text) => out.pad(text),
            Raw::Bytes(bytes) => out.pad(&String::from_utf8_lossy(bytes)),
            Raw::Texts(texts) => out.pad(&texts.join(",")),
            Raw::Numbers(numbers) => out.pad(&joined(numbers.iter())),
            Raw::Object(handle) => Object(*handle).fmt(out),
            Raw::Objects(_) => out.pad(&joined(self.objects().iter())),
        }
    }
}

/// A value that is set equals the text that it prints as.
impl PartialEq<&str> for Value {
    fn eq(&self, text: &&str) -> bool {
        self.text().is_some_and(|shown| shown == *text)
    }
}

macro_rules! conversions {
    ($($value:ident: $type:ty => $raw:expr;)*) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                Self($raw)
            }
        }
    )*};
}

conversions! {
    flag: bool => Raw::Boolean(flag);
    number: i32 => Raw::Long(number.into());
    number: u32 => Raw::Long(number.into());
    number: i64 => Raw::Long(number);
    number: f64 => Raw::Float(number);
    text: &str => Raw::Text(text.into());
    text: &String => Raw::Text(text.clone());
    text: String => Raw::Text(text);
    bytes: &[u8] => Raw::Bytes(bytes.into());
    texts: Vec<String> => Raw::Texts(texts);
    object: Object => Raw::Object(object.0);
    size: Size => Raw::Size(Amount { number: size.0, spelling: size.to_string() });
    duration: Duration => {
        let number = duration.as_secs();
        let spelling = format!("{:02}:{:02}:{:02}", number / 3600, number / 60 % 60, number % 60);
        Raw::Duration(Amount { number, spelling })
    };
}

impl<const N: usize> From<[&str; N]> for Value {
    fn from(texts: [&str; N]) -> Self {
        Self(Raw::Texts(texts.map(String::from).into()))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::UNSET, Into::into)
    }
}

/// So many bytes. It prints in the largest unit that is exact, and arithmetic panics rather than wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Size(pub u64);

impl Size {
    /// Units of 1,024 bytes.
    pub const fn kb(count: u32) -> Self {
        Self((count as u64) << 10)
    }

    /// Units of 1,024 kb.
    pub const fn mb(count: u32) -> Self {
        Self((count as u64) << 20)
    }

    /// Units of 1,024 mb.
    pub const fn gb(count: u32) -> Self {
        Self((count as u64) << 30)
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        host::parse_size(text).map(Self)
    }
}

impl Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = if self.0 == 0 { 0 } else { (self.0.trailing_zeros() as usize / 10).min(5) };
        out.pad(&format!("{}{}", self.0 >> (10 * power), ["b", "kb", "mb", "gb", "tb", "pb"][power]))
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $checked:ident($other:pat => $amount:ident: $type:ty);)*) => {$(
        impl $trait<$type> for Size {
            type Output = Self;

            #[track_caller]
            fn $method(self, $other: $type) -> Self {
                Self(self.0.$checked($amount).expect("the size is out of range"))
            }
        }
    )*};
}

arithmetic! {
    Add add checked_add(Size(bytes) => bytes: Size);
    Sub sub checked_sub(Size(bytes) => bytes: Size);
    Mul mul checked_mul(factor => factor: u64);
    Div div checked_div(parts => parts: u64);
}
