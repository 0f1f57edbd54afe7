//! A new hook's source, in each language.

use super::Lang;
use super::scenario::Rule;

pub fn of(lang: Lang, rule: &Rule, name: &str, about: &str) -> String {
    let on_job = matches!(rule, Rule::Limit { on_job: true });
    let pick = |job: &'static str, resv: &'static str| if on_job { job } else { resv };
    match (lang, rule) {
        (Lang::Python, Rule::Limit { .. }) => format!(
            r#""""{about}"""

import pbs

event = pbs.event()
length = {}
if length is not None and length > pbs.duration("24:00:00"):
    event.reject("ask for at most 24 hours")
"#,
            pick("event.job.Resource_List[\"walltime\"]", "event.resv.effective_duration")
        ),
        (Lang::Python, Rule::Log) => format!(
            r#""""{about}"""

import pbs

event = pbs.event()
pbs.logmsg(pbs.LOG_DEBUG, f"{{event.hook_name}} was called")
"#
        ),
        (Lang::Lua, Rule::Limit { .. }) => format!(
            r#"-- {about}

local event = pbs.event()
local length = {}
if length and length > pbs.duration("24:00:00") then
  event:reject("ask for at most 24 hours")
end
"#,
            pick("event.job.Resource_List.walltime", "event.resv.effective_duration")
        ),
        (Lang::Lua, Rule::Log) => format!(
            r#"-- {about}

local event = pbs.event()
pbs.logmsg(pbs.LOG_DEBUG, event.hook_name .. " was called")
"#
        ),
        (Lang::Rust, Rule::Limit { .. }) => format!(
            r#"//! {about}

use std::time::Duration;

use grapnel_hook::{{self as pbs, Event}};

pbs::hook!(decide);

fn decide(event: Event) {{
    let length = {}.duration();
    if length > Some(Duration::from_secs(24 * 3600)) {{
        event.reject("ask for at most 24 hours");
    }}
}}
"#,
            pick("event.job().map(\"Resource_List\").get(\"walltime\")", "event.resv().get(\"effective_duration\")")
        ),
        (Lang::Rust, Rule::Log) => format!(
            r#"//! {about}

use grapnel_hook::{{self as pbs, Event}};

pbs::hook!(decide);

fn decide(_event: Event) {{
    pbs::logmsg(pbs::constant("LOG_DEBUG"), "{name} was called");
}}
"#
        ),
    }
}

/// A crate that builds on its own: its manifest, and the SDK that this release of Grapnel goes with.
pub fn rust_crate(name: &str) -> Vec<(&'static str, String)> {
    macro_rules! copied {
        ($($path:literal),*) => { [$((concat!("grapnel/", $path), include_str!(concat!("../../../../hook-api/", $path)).into())),*] };
    }
    let manifest = format!(
        r#"[package]
name = "{name}"
edition = "2024"

[lib]
name = "hook"
crate-type = ["cdylib"]

[dependencies]
grapnel-hook = {{ path = "grapnel/sdk" }}

[profile.release]
opt-level = "s"
lto = true
strip = true

[workspace]
"#
    );
    let own = [
        ("Cargo.toml", manifest),
        (".gitignore", "/target\n".into()),
        (".cargo/config.toml", include_str!("../../../../hook-api/sdk/cargo-config.toml").into()),
    ];
    let sdk = copied!("sdk/Cargo.toml", "sdk/src/lib.rs", "sdk/src/object.rs", "sdk/src/value.rs", "wit/hook.wit");
    own.into_iter().chain(sdk).collect()
}
