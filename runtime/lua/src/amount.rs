//! Sizes and durations, which compare and add with each other, with numbers and with their own spellings.

use std::cmp::Ordering;

use grapnel_hook_api::{Duration, Size, Type, Value};
use mlua::{Lua, MetaMethod, Result, UserData, UserDataFields, UserDataMethods, Value as LuaValue};

use crate::errors::raise;
use crate::values::{concatenate, lower_value, scalar};

/// A `Value::Size` or a `Value::Duration`.
pub struct Amount(pub Value);

type Operands = (LuaValue, LuaValue);

impl Amount {
    /// `pbs.size` and `pbs.duration`.
    pub fn of(kind: Type, value: &LuaValue) -> Result<Self> {
        match scalar(value)? {
            Value::Long(seconds @ 0..=Duration::MAX_SECONDS) if kind == Type::Duration => {
                Ok(Self(Value::seconds(seconds)))
            }
            value => kind.coerce(value).map(Self).map_err(raise),
        }
    }

    fn kind(&self) -> Type {
        if matches!(self.0, Value::Size(_)) { Type::Size } else { Type::Duration }
    }

    fn number(&self) -> i64 {
        self.0.as_long().unwrap_or_default()
    }

    /// An amount of the same kind, rounded down to whole bytes or seconds.
    fn scaled(&self, factor: f64, divisor: f64) -> Result<Value> {
        let number = (self.number() as f64 * factor / divisor).floor();
        match self.kind() {
            Type::Size if (0.0..i64::MAX as f64).contains(&number) => {
                let bytes = number as u64;
                let whole_kilobytes = bytes.is_multiple_of(1024);
                Ok(if whole_kilobytes { Size::from_kilobytes(bytes / 1024) } else { Size::from_bytes(bytes) }.into())
            }
            Type::Duration if (0.0..=Duration::MAX_SECONDS as f64).contains(&number) => {
                Ok(Value::seconds(number as i64))
            }
            _ => Err(out_of_range()),
        }
    }
}

fn amount(value: &LuaValue) -> Option<Amount> {
    Some(Amount(value.as_userdata()?.borrow::<Amount>().ok()?.0.clone()))
}

/// Both operands, in the type of the one that is an amount.
fn alike((left, right): &Operands) -> Result<(Value, Value)> {
    let kind = amount(left).or_else(|| amount(right)).map_or(Type::Size, |amount| amount.kind());
    Ok((Amount::of(kind, left)?.0, Amount::of(kind, right)?.0))
}

fn order(operands: &Operands) -> Result<Option<Ordering>> {
    let is_number = |value: &LuaValue| value.is_integer() || value.is_number();
    let (left, right) = match operands {
        (left, right) if is_number(left) || is_number(right) => (scalar(left)?, scalar(right)?),
        _ => alike(operands)?,
    };
    Ok(left.compare(&right))
}

fn combine(operands: &Operands, operation: fn(&Value, &Value) -> Option<Value>) -> Result<Amount> {
    let (left, right) = alike(operands)?;
    operation(&left, &right).map(Amount).ok_or_else(out_of_range)
}

fn multiply(lua: &Lua, (left, right): Operands) -> Result<Amount> {
    let (amount, factor) = match amount(&left) {
        Some(amount) => (amount, right),
        None => (amount(&right).ok_or_else(out_of_range)?, left),
    };
    let factor: f64 = lua.unpack(factor)?;
    let exact = (f64::from(factor as u32) == factor).then(|| amount.0.checked_mul(factor as u32)).flatten();
    exact.map_or_else(|| amount.scaled(factor, 1.0), Ok).map(Amount)
}

/// By a number it gives an amount, and by another amount their ratio.
fn divide(lua: &Lua, operands: Operands, ratio: fn(f64) -> Value) -> Result<LuaValue> {
    let quotient = match (amount(&operands.0), &operands.1) {
        (Some(amount), divisor @ (LuaValue::Integer(_) | LuaValue::Number(_))) => {
            amount.scaled(1.0, lua.unpack(divisor.clone())?)?
        }
        _ => {
            let (left, right) = alike(&operands)?;
            let quotient = left.as_float().zip(right.as_float()).map(|(left, right)| left / right);
            ratio(quotient.filter(|quotient| quotient.is_finite()).ok_or_else(out_of_range)?)
        }
    };
    lower_value(lua, quotient)
}

fn out_of_range() -> mlua::Error {
    raise("the result is negative or too large for a size or duration")
}

impl UserData for Amount {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        for (name, kind) in [("bytes", Type::Size), ("seconds", Type::Duration)] {
            fields.add_field_method_get(name, move |_, this| Ok((this.kind() == kind).then(|| this.number())));
        }
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(this.0.to_string()));
        methods.add_meta_function(MetaMethod::Concat, concatenate);
        methods.add_meta_function(MetaMethod::Eq, |_, (left, right): Operands| {
            Ok(amount(&left).zip(amount(&right)).is_some_and(|(left, right)| left.0 == right.0))
        });
        methods.add_meta_function(MetaMethod::Lt, |_, both| Ok(order(&both)?.is_some_and(Ordering::is_lt)));
        methods.add_meta_function(MetaMethod::Le, |_, both| Ok(order(&both)?.is_some_and(Ordering::is_le)));
        methods.add_meta_function(MetaMethod::Add, |_, both| combine(&both, Value::checked_add));
        methods.add_meta_function(MetaMethod::Sub, |_, both| combine(&both, Value::checked_sub));
        methods.add_meta_function(MetaMethod::Mul, multiply);
        methods.add_meta_function(MetaMethod::Div, |lua, both| divide(lua, both, Value::Float));
        methods.add_meta_function(MetaMethod::IDiv, |lua, both| divide(lua, both, |ratio| Value::Long(ratio as i64)));
    }
}
