//! Generates the part of `pbs.lua` that follows from the tables, and fails if the committed file differs.

use std::fmt::{Result, Write};
use std::fs;

use grapnel_hook_api::event::Shape;
use grapnel_hook_api::session::{METHODS, Returns};
use grapnel_hook_api::{Attr, Kind, ResourceDefs, Role, Type, constants};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/pbs.lua");
const MARKER: &str = "UPDATE_GENERATED=1 cargo test -p grapnel-lua\n";

#[test]
fn the_annotations_match_the_tables() {
    let committed = fs::read_to_string(FILE).unwrap();
    let mut expected = committed.split_inclusive(MARKER).next().unwrap().to_owned();
    generate(&mut expected).unwrap();
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(FILE, &expected).unwrap();
    } else {
        assert!(committed == expected, "pbs.lua is out of date: run {MARKER}");
    }
    mlua::Lua::new().load(expected).exec().expect("the annotations are Lua");
}

fn generate(out: &mut String) -> Result {
    writeln!(out, "\n---@class pbs.Resources\n---@field [string] any A resource that the site has defined.")?;
    for def in ResourceDefs::default().iter() {
        writeln!(out, "---@field {}? {}", def.name, lua_type(def.kind.value_type()))?;
    }
    for kind in Kind::SEEN_BY_HOOKS {
        object(out, kind)?;
    }
    writeln!(out)?;
    for (name, number) in constants::all() {
        writeln!(out, "pbs.{name} = {number}")?;
    }
    for (name, _) in constants::REVERSE_MAPS {
        writeln!(out, "pbs.{name} = {{}} ---@type table<integer, string>")?;
    }
    writeln!(out, "\nreturn pbs")
}

fn object(out: &mut String, kind: Kind) -> Result {
    writeln!(out, "\n---@class pbs.{kind:?}\n---@field {} string", kind.name_attribute())?;
    for role in Role::MEMBERS.map(Role::def).iter().filter(|role| role.owner == kind) {
        let member = match role.shape {
            Shape::One => format!("pbs.{:?}", role.kind),
            Shape::ByName => format!("table<string, pbs.{:?}>", role.kind),
            Shape::InOrder => format!("pbs.{:?}[]", role.kind),
        };
        writeln!(out, "---@field {} {member}", role.name)?;
    }
    for attr in Attr::all(kind) {
        let optional = if attr.value_type().is_map() { "" } else { "?" };
        let field = format!("---@field {}{optional} {} {}", attr.name(), lua_type(attr.value_type()), attr.def().doc);
        writeln!(out, "{}", field.trim_end())?;
    }
    for method in METHODS.iter().filter(|method| method.kind == kind) {
        let parameters: String = method.parameters.iter().map(|name| format!(", {name}?: any")).collect();
        let result = match method.returns {
            Returns::Never | Returns::Nothing => "nil".into(),
            Returns::Bool => "boolean".into(),
            Returns::Select | Returns::Path => "string?".into(),
            Returns::Object(kind) => format!("pbs.{kind:?}?"),
            Returns::Objects(kind) => format!("pbs.{kind:?}[]"),
            Returns::Texts => "string[]".into(),
            Returns::Numbers => "integer[]".into(),
        };
        writeln!(out, "---@field {} fun(self: pbs.{kind:?}{parameters}): {result} # {}", method.name, method.doc)?;
    }
    Ok(())
}

fn lua_type(value_type: Type) -> String {
    match value_type {
        Type::Bool => "boolean",
        Type::Long | Type::Range(..) | Type::Time | Type::Choice(_) | Type::Flags(_) => "integer",
        Type::Float => "number",
        Type::Size => "pbs.Size",
        Type::Duration => "pbs.Duration",
        Type::Text(_) | Type::List(_) => "string",
        Type::Sequence => "string[]",
        Type::Ref(kind) => return format!("pbs.{kind:?}|string"),
        Type::Resources => "pbs.Resources",
        Type::ResourceLimits | Type::Vars => "table<string, string>",
    }
    .into()
}
