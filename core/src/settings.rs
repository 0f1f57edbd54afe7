//! Reads the settings that commands send: `name[.resource] = value`, `+=`, `-=` and unset.

use grapnel_hook_api::attribute::HOOKS_ONLY;
use grapnel_hook_api::resource::{INVISIBLE, READ_ONLY};
use grapnel_hook_api::{
    Access, Attr, Attrs, Code, Kind, Limit, Refusal, ResourceDef, ResourceType, Select, Syntax, Text, ToText, Type,
    Value, legacy,
};
use grapnel_wire::{Operator, Setting};

use crate::Core;

/// A setting whose names are known and whose value is of its type.
#[derive(Clone)]
pub(crate) struct Assignment {
    pub attr: Attr,
    pub resource: Option<Text>,
    pub operator: Operator,
    /// `None` unsets.
    pub value: Option<Value>,
}

impl Core {
    pub(crate) fn read_settings(
        &self,
        kind: Kind,
        settings: &[Setting],
        rank: Access,
    ) -> Result<Vec<Assignment>, Refusal> {
        settings.iter().map(|setting| self.read_setting(kind, setting, rank)).collect()
    }

    fn read_setting(&self, kind: Kind, setting: &Setting, rank: Access) -> Result<Assignment, Refusal> {
        const MAX_VALUE_BYTES: usize = 1 << 20;
        let Setting { name, resource, value: text, .. } = setting;
        let attr = Attr::named(kind, name).filter(|attr| !attr.has(HOOKS_ONLY));
        let attr =
            attr.ok_or_else(|| Code::UnknownAttribute.because(format!("a {} has no attribute {name}", kind.name())))?;
        let is_request = matches!(kind, Kind::Job | Kind::Resv);
        let refuse = |code: Code, cause: String| match code {
            Code::BadValue if !is_request && resource.is_none() => code.because(format!("{}: {cause}", attr.name())),
            _ => code.at(attr.name(), resource.as_deref()).because(cause),
        };
        match attr.def().access {
            Access::Nobody => return Err(refuse(Code::ReadOnly, format!("{} is read-only", attr.name()))),
            needed if needed > rank && is_request => {
                return Err(refuse(Code::ReadOnly, format!("users may not set {name}")));
            }
            needed if needed > rank => return Err(Code::Unauthorized.because(format!("only a manager may set {name}"))),
            _ => {}
        }
        let def = match (resource, attr.value_type()) {
            (None, _) => None,
            (Some(resource), Type::Resources | Type::ResourceLimits) => {
                Some(self.defs.get(resource).ok_or_else(|| refuse(Code::UnknownResource, legacy::advice(resource)))?)
            }
            (Some(_), _) => return Err(refuse(Code::BadValue, format!("{} has no resources", attr.name()))),
        };
        if let Some(def) = def.filter(|def| is_request && def.has(READ_ONLY | INVISIBLE))
            && (rank == Access::User || def.name == "nodect")
        {
            return Err(refuse(
                Code::ReadOnly,
                format!("{} is set by the server or the site, not asked for", def.name),
            ));
        }
        let is_select = def.is_some_and(|def| def.kind == ResourceType::Select);
        if text.len() > MAX_VALUE_BYTES && !is_select {
            return Err(refuse(Code::BadValue, format!("a value has at most {MAX_VALUE_BYTES} bytes")));
        }
        let value = match def {
            _ if setting.operator == Operator::Unset || text.is_empty() => None,
            Some(_) if is_select && attr.value_type() == Type::Resources => Some(self.fold_select(text)?.into()),
            _ => Some(self.read_value(attr, def, text, is_request).map_err(|cause| refuse(Code::BadValue, cause))?),
        };
        Ok(Assignment { attr, resource: def.map(|def| def.name.clone()), operator: setting.operator, value })
    }

    fn read_value(&self, attr: Attr, def: Option<&ResourceDef>, text: &str, is_request: bool) -> Result<Value, String> {
        let limits = Type::List(Syntax::Limit);
        let value = match def {
            Some(_) if attr.value_type() == Type::ResourceLimits => limits.parse(text)?,
            Some(def) if def.kind == ResourceType::Place => {
                self.defs.check_place(text).and_then(|_| def.parse_request(text))?
            }
            Some(def) if is_request || def.is_summed() => def.parse_request(text)?,
            Some(def) => def.kind.value_type().parse(text)?,
            None => attr.value_type().parse(text)?,
        };
        if attr.value_type() == limits || attr.value_type() == Type::ResourceLimits {
            let amount_type = def.map_or(Type::Range(0, i64::MAX), |def| def.kind.value_type());
            for limit in value.items().iter().filter_map(|item| item.parse::<Limit>().ok()) {
                let amount = if limit.amount.is_empty() { None } else { Some(amount_type.parse(&limit.amount)?) };
                if amount.is_some_and(|amount| amount.as_float().is_none()) {
                    return Err("a limit counts a number, a size or a duration".into());
                }
            }
        }
        Ok(value)
    }

    /// The select with each known resource spelt as it is defined, so that no rule is escaped by letter case.
    pub(crate) fn fold_select(&self, text: &str) -> Result<Text, Refusal> {
        let mut select = Select::parse(text)?;
        for (name, _) in select.chunks.iter_mut().flat_map(|chunk| &mut chunk.resources) {
            if let Some(def) = self.defs.get(name) {
                name.clone_from(&def.name);
            }
        }
        Ok(select.to_text())
    }
}

impl Assignment {
    pub fn apply(&self, attrs: &mut Attrs) -> Result<(), Refusal> {
        let present = match &self.resource {
            Some(name) => attrs.resources(self.attr).get(name),
            None => attrs.get(self.attr),
        };
        let value = match (self.operator, &self.value) {
            (Operator::Add | Operator::Remove, Some(value)) => self.combine(present, value)?,
            (Operator::Add | Operator::Remove, None) => return Ok(()),
            (_, value) => value.clone(),
        };
        let value = value.filter(|value| !matches!(value, Value::List(items) if items.is_empty()));
        match &self.resource {
            Some(name) => attrs.assign_resource(self.attr, name, value),
            None => attrs.assign(self.attr, value),
        }
        Ok(())
    }

    fn combine(&self, present: Option<&Value>, value: &Value) -> Result<Option<Value>, Refusal> {
        let adds = self.operator == Operator::Add;
        let refuse = |cause: &str| Code::BadValue.at(self.attr.name(), self.resource.as_deref()).because(cause);
        let value_type = self.attr.value_type();
        let combined = match (present, value) {
            (present, Value::List(given)) => {
                // A limit replaces the one for the same entity.
                let is_limit = matches!(value_type, Type::ResourceLimits | Type::List(Syntax::Limit));
                let identity = |item: &Text| Text::from(item.split('=').next().filter(|_| is_limit).unwrap_or(item));
                let named: foldhash::HashSet<_> = given.iter().map(identity).collect();
                let kept = present.map_or(&[][..], Value::items).iter().filter(|item| !named.contains(&identity(item)));
                Some(Value::list(kept.chain(given.iter().filter(|_| adds)).cloned()))
            }
            (present, Value::Long(bits)) if matches!(value_type, Type::Flags(_)) => {
                let present = present.and_then(Value::as_long).unwrap_or(0);
                Some(if adds { present | bits } else { present & !bits }.into())
            }
            (None, value) if adds => Some(value.clone()),
            (Some(Value::Text(text)), Value::Text(more)) if adds => Some(format!("{text}{more}").into()),
            (Some(present), value) if adds => present.checked_add(value),
            (present, value) => present.and_then(|present| present.checked_sub(value)),
        };
        let combined = combined.ok_or_else(|| refuse("these values cannot be added or subtracted"))?;
        match self.resource {
            Some(_) => Ok(Some(combined)),
            None => value_type.coerce(combined).map(Some).map_err(|cause| refuse(&cause.to_string())),
        }
    }
}

/// The attributes of a new job or reservation, or the changes to one.
pub(crate) fn collect(assignments: &[Assignment]) -> Result<Attrs, Refusal> {
    let mut attrs = Attrs::default();
    assignments.iter().try_for_each(|assignment| assignment.apply(&mut attrs))?;
    Ok(attrs)
}
