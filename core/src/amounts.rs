//! Amounts of resources as exact integers in numbered slots, for the sums that the scheduler makes all the time.

use std::cell::RefCell;

use grapnel_hook_api::{ResourceType, Size, Text, Value};

/// Wide enough that no sum of `i64`s overflows, so what is added can always be taken away again.
pub(crate) type Units = i128;
pub(crate) type Slot = usize;

/// Floats are counted in millionths.
const FLOAT_SCALE: f64 = 1e6;

pub(crate) fn units(value: &Value) -> Option<Units> {
    match value {
        Value::Float(number) => Some(((number * FLOAT_SCALE).round() as i64).into()),
        other => other.as_long().map(Units::from),
    }
}

/// Sizes come out in kb.
pub(crate) fn value_of(kind: ResourceType, units: Units) -> Value {
    let whole = units.clamp(0, i64::MAX.into()) as i64;
    match kind {
        ResourceType::Float => Value::Float(whole as f64 / FLOAT_SCALE),
        ResourceType::Size => Size::from_kilobytes(Size::from_bytes(whole as u64).kilobytes()).into(),
        ResourceType::Duration => Value::seconds(whole),
        _ => Value::Long(whole),
    }
}

/// Gives each resource name a slot when it is first met.
#[derive(Default)]
pub(crate) struct Slots(RefCell<Vec<Text>>);

impl Slots {
    pub fn of(&self, name: &str) -> Slot {
        let mut names = self.0.borrow_mut();
        names.iter().position(|known| known == name).unwrap_or_else(|| {
            names.push(name.into());
            names.len() - 1
        })
    }

    pub fn names(&self) -> Vec<Text> {
        self.0.borrow().clone()
    }

    pub fn amounts<'a>(&self, values: impl Iterator<Item = (&'a Text, &'a Value)>) -> Amounts {
        let mut amounts = Amounts::default();
        for (name, value) in values {
            if let Some(units) = units(value) {
                *amounts.at(self.of(name)) += units;
            }
        }
        amounts
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Amounts(Vec<Units>);

impl Amounts {
    pub fn get(&self, slot: Slot) -> Units {
        self.0.get(slot).copied().unwrap_or(0)
    }

    pub fn at(&mut self, slot: Slot) -> &mut Units {
        if slot >= self.0.len() {
            self.0.resize(slot + 1, 0);
        }
        &mut self.0[slot]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, Units)> {
        self.0.iter().copied().enumerate()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add(&mut self, other: &Self, times: i64) {
        other.iter().for_each(|(slot, units)| *self.at(slot) += units * Units::from(times));
    }

    pub fn raise_to(&mut self, other: &Self) {
        other.iter().for_each(|(slot, units)| *self.at(slot) = self.get(slot).max(units));
    }
}
