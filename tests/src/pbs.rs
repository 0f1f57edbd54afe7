//! The PBS commands that most tests need. Each panics if its command fails.

use crate::wait::poll;
use crate::{Attributes, Language, Output, Terminal};

impl Terminal {
    /// Runs directives, one a line, and gives what they print.
    #[track_caller]
    pub fn qmgr(&self, directives: &str) -> String {
        self.feed(&["qmgr"], format!("{directives}\n")).ok()
    }

    /// Submits with these words, which the shell splits, and gives the id.
    #[track_caller]
    pub fn qsub(&self, arguments: &str) -> String {
        self.sh(&format!("exec qsub {arguments}")).ok()
    }

    /// Submits a script for `/bin/sh` with these options, and gives the id.
    #[track_caller]
    pub fn submit(&self, options: &str, script: &str) -> String {
        self.feed(&["bash", "-c", &format!("exec qsub -S /bin/sh {options}")], script).ok()
    }

    /// Creates a hook for these events, separated by commas, and imports its source or component.
    #[track_caller]
    pub fn hook(&self, name: &str, events: &str, language: Language, source: impl AsRef<[u8]>) {
        self.hook_with(name, events, &[], language, source);
    }

    /// As [`Self::hook`], with settings such as `alarm=2` made before the import.
    #[track_caller]
    pub fn hook_with(&self, name: &str, events: &str, settings: &[&str], language: Language, source: impl AsRef<[u8]>) {
        let settings: String = settings.iter().map(|setting| format!("\nset hook {name} {setting}")).collect();
        self.qmgr(&format!("create hook {name} event='{events}'{settings}"));
        self.import(name, language, source).ok();
    }

    /// Imports into a hook that exists. The caller judges the result.
    #[track_caller]
    pub fn import(&self, name: &str, language: Language, source: impl AsRef<[u8]>) -> Output {
        let extension = match language {
            Language::Python => "py",
            Language::Lua => "lua",
            Language::Wasm => "wasm",
        };
        let file = self.write(format!("{name}.{extension}"), source);
        self.run(&["qmgr", "-c", &format!("import hook {name} {} default {}", language.content_type(), file.display())])
    }

    #[track_caller]
    pub fn job(&self, id: &str) -> Attributes {
        Attributes::parse(&self.run(&["qstat", "-xf", id]).ok())
    }

    #[track_caller]
    pub fn node(&self, vnode: &str) -> Attributes {
        Attributes::parse(&self.run(&["pbsnodes", "-v", vnode]).ok())
    }

    #[track_caller]
    pub fn resv(&self, id: &str) -> Attributes {
        Attributes::parse(&self.run(&["pbs_rstat", "-f", id]).ok())
    }

    /// Waits until the job's attribute has this value, and gives the job as it was then.
    #[track_caller]
    pub fn await_job(&self, id: &str, name: &str, value: &str) -> Attributes {
        await_value(id, name, value, || self.job(id))
    }

    #[track_caller]
    pub fn await_node(&self, vnode: &str, name: &str, value: &str) -> Attributes {
        await_value(vnode, name, value, || self.node(vnode))
    }

    #[track_caller]
    pub fn await_resv(&self, id: &str, name: &str, value: &str) -> Attributes {
        await_value(id, name, value, || self.resv(id))
    }

    /// Waits until the job's first process has started.
    #[track_caller]
    pub fn running(&self, id: &str) -> Attributes {
        self.await_job(id, "substate", "42")
    }

    #[track_caller]
    pub fn finished(&self, id: &str) -> Attributes {
        self.await_job(id, "job_state", "F")
    }
}

#[track_caller]
fn await_value(id: &str, name: &str, value: &str, read: impl Fn() -> Attributes) -> Attributes {
    let found = poll(|| Some(read()).filter(|attributes| attributes.get(name) == Some(value)));
    let Some(found) = found else { panic!("{name} of {id} did not become {value}: {:#?}", read().0) };
    found
}
