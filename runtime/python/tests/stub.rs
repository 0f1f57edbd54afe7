//! Generates `pbs.pyi`: the value types of `values.pyi.in`, then all that the tables define.

use std::fmt::{Result, Write};

use grapnel_hook_api::event::Shape;
use grapnel_hook_api::session::{METHODS, Returns};
use grapnel_hook_api::{Attr, Events, Kind, Role, Syntax, Type, constants};

const VALUES: &str = include_str!("values.pyi.in");
const KINDS: [Kind; 8] =
    [Kind::Event, Kind::Server, Kind::Job, Kind::Resv, Kind::Queue, Kind::Vnode, Kind::Management, Kind::Setting];

#[test]
fn the_stub_is_what_the_tables_give() {
    let (mut stub, path) = (VALUES.to_owned(), concat!(env!("CARGO_MANIFEST_DIR"), "/pbs.pyi"));
    generate(&mut stub).unwrap();
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, &stub).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == stub,
        "pbs.pyi is out of date: run this test with UPDATE_GENERATED=1"
    );
}

fn generate(out: &mut String) -> Result {
    writeln!(out)?;
    for (_, name) in Syntax::CLASSES.iter().filter(|(_, name)| !VALUES.contains(&format!("class {name}("))) {
        writeln!(out, "class {name}(_Text): ...")?;
    }
    // An attribute may have the name of its class, which would hide the class from the annotations that follow.
    writeln!(out)?;
    for (syntax, name) in Syntax::CLASSES.iter().filter(|(_, name)| is_hidden(name)) {
        writeln!(out, "_{syntax:?}: TypeAlias = {name}")?;
    }
    KINDS.into_iter().try_for_each(|kind| class(out, kind))?;
    writeln!(out)?;
    for name in KINDS.map(Kind::name).into_iter().filter(|name| !VALUES.contains(&format!("def {name}("))) {
        writeln!(out, "{name} = _{name}")?;
    }
    writeln!(out)?;
    constants::all().into_iter().try_for_each(|(name, number)| writeln!(out, "{name}: Final = {number}"))?;
    constants::REVERSE_MAPS.into_iter().try_for_each(|(name, _)| writeln!(out, "{name}: dict[int, str]"))
}

fn is_hidden(class: &str) -> bool {
    KINDS.into_iter().flat_map(Attr::all).any(|attr| attr.name() == class)
}

fn class(out: &mut String, kind: Kind) -> Result {
    writeln!(out, "\nclass _{}(_object):", kind.name())?;
    writeln!(out, "    {}: Final[str]", kind.name_attribute())?;
    for role in Role::MEMBERS.map(Role::def).into_iter().filter(|role| role.owner == kind) {
        let (name, class) = (role.name, role.kind.name());
        match role.shape {
            Shape::One => writeln!(out, "    {name}: Final[_{class}]")?,
            Shape::ByName => writeln!(out, "    {name}: Final[dict[str, _{class}]]")?,
            Shape::InOrder => writeln!(out, "    {name}: Final[list[_{class}]]")?,
        }
    }
    Attr::all(kind).try_for_each(|attr| attribute(out, attr))?;
    if kind == Kind::Vnode {
        writeln!(out, "    def __new__(cls, name: str) -> Self: ...")?;
    }
    for method in METHODS.iter().filter(|method| method.kind == kind) {
        let parameters: String = method.parameters.iter().map(|name| format!(", {name}: object = ...")).collect();
        let result = match method.returns {
            Returns::Never => "NoReturn".into(),
            Returns::Nothing => "None".into(),
            Returns::Bool => "bool".into(),
            Returns::Select => "select | None".into(),
            Returns::Object(kind) => format!("_{} | None", kind.name()),
            Returns::Objects(kind) => format!("_Listing[_{}]", kind.name()),
            Returns::Path => "str | None".into(),
            Returns::Texts => "list[str]".into(),
            Returns::Numbers => "list[int]".into(),
        };
        writeln!(out, "    def {}(self{parameters}) -> {result}: ...", method.name)?;
    }
    Ok(())
}

fn attribute(out: &mut String, attr: Attr) -> Result {
    let (name, value_type, of_event) = (attr.name(), attr.value_type(), attr.kind() == Kind::Event);
    let (read, written) = types(value_type, of_event);
    let unset = if value_type.is_map() || of_event { "" } else { " | None" };
    if attr.def().hooks == Events::NONE || (value_type.is_map() && !of_event) {
        writeln!(out, "    {name}: Final[{read}{unset}]")
    } else if read == written {
        writeln!(out, "    {name}: {read}{unset}")
    } else {
        writeln!(out, "    @property\n    def {name}(self) -> {read}{unset}: ...")?;
        writeln!(out, "    @{name}.setter\n    def {name}(self, value: {written}{unset}) -> None: ...")
    }
}

/// What a hook reads, and what it may assign.
fn types(value_type: Type, of_event: bool) -> (String, String) {
    let (read, written) = match value_type {
        Type::Bool if of_event => ("bool", "bool"),
        Type::Bool | Type::Long | Type::Range(..) | Type::Time | Type::Choice(_) | Type::Flags(_) => ("int", "int"),
        Type::Float => ("float", "float"),
        Type::Size => ("size", "_Size"),
        Type::Duration => ("duration", "float | str"),
        Type::Text(syntax) | Type::List(syntax) => match Syntax::CLASSES.iter().find(|(known, _)| *known == syntax) {
            Some((_, class)) if is_hidden(class) => return (format!("_{syntax:?}"), "str".into()),
            Some((_, class)) => (*class, "str"),
            None => ("str", "str"),
        },
        Type::Sequence => ("list[str]", "list[str]"),
        Type::Ref(kind) => return (format!("_{}", kind.name()), format!("_{} | str", kind.name())),
        Type::Resources | Type::ResourceLimits => ("pbs_resource", "pbs_resource"),
        Type::Vars => ("pbs_env", "Mapping[str, object]"),
    };
    (read.into(), written.into())
}
