//! `grapnel apply`: tests a site, shows how its hooks differ from the live server's, and swaps them in one request.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use console::style;
use grapnel_hook_api::{Kind, Text};
use grapnel_wire::{HookDefinition, Reply, Request, Status};
use similar::TextDiff;

use crate::live::Live;
use crate::offline::{AsWritten, Offline, Site, Workers};
use crate::output::{counted, print, printable};
use crate::test;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder with a site.qmgr
    site: PathBuf,
    /// Test and show the difference, but change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (site, workers) = (Site::open(&self.site)?, Workers::new()?);
        let mut offline = site.load(&workers, &AsWritten, jiff::Timestamp::now().as_second(), None)?;
        Site::warn_of_unfinished(&mut offline)?;
        let wanted = hooks(offline.manage(Request::Hooks)?)?;
        let results = test::play(&site, &workers, "", false)?;
        if results.is_empty() {
            print("The site has no tests.\n")?;
        } else {
            ensure!(test::summarize(&results)?, "a test failed, so nothing was applied");
        }

        let mut live = Live::from_env();
        let present = hooks(live.ask(Request::Hooks)?)?;
        warn_of_missing(&mut offline, &mut live)?;
        let difference = difference(&present, &wanted);
        print(difference.concat())?;
        if difference.is_empty() {
            print("The server's hooks are already those of the site.\n")?;
        } else if self.dry_run {
            print("\nThis was a dry run: nothing was applied.\n")?;
        } else {
            live.ask(Request::Apply(wanted))?;
            print(format_args!("\nApplied {}.\n", counted(difference.len() as u64, "change")))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn hooks(reply: Reply) -> Result<Vec<HookDefinition>> {
    match reply {
        Reply::Hooks(hooks) => Ok(hooks),
        _ => bail!("the server did not list its hooks"),
    }
}

/// Only hooks are applied, and they were tested with the site's resources and queues.
fn warn_of_missing(offline: &mut Offline<'_>, live: &mut Live) -> Result<()> {
    for kind in [Kind::Resource, Kind::Queue] {
        let Reply::Page(page) = offline.manage(Request::Status(Status::of(kind, None)))? else { continue };
        for object in page.objects {
            if live.ask(Request::Status(Status::of(kind, Some(object.name.clone())))).is_err() {
                eprintln!(
                    "grapnel: the server lacks the site's {} {}; apply changes only hooks",
                    kind.name(),
                    object.name
                );
            }
        }
    }
    Ok(())
}

/// One text for each hook that differs.
fn difference(present: &[HookDefinition], wanted: &[HookDefinition]) -> Vec<String> {
    fn find<'a>(hooks: &'a [HookDefinition], like: &HookDefinition) -> Option<&'a HookDefinition> {
        hooks.iter().find(|hook| hook.name == like.name && hook.builtin == like.builtin)
    }
    let removed = present.iter().filter(|hook| find(wanted, hook).is_none());
    let removed = removed.map(|hook| format!("\n{}\n", style(format!("delete hook {}", hook.name)).bold()));
    let changed = wanted.iter().map(|new| (find(present, new), new)).filter(|(old, new)| *old != Some(*new));
    let mut texts: Vec<_> = removed.chain(changed.map(|(old, new)| change(old, new).to_string())).collect();

    let kept = |hooks: &[HookDefinition], others| -> Vec<Text> {
        hooks.iter().filter(|hook| find(others, hook).is_some()).map(|hook| hook.name.clone()).collect()
    };
    if texts.is_empty() && kept(present, wanted) != kept(wanted, present) {
        texts.push(format!("\n{}\n", style("reorder hooks of equal order as the site creates them").bold()));
    }
    texts
}

fn change(old: Option<&HookDefinition>, new: &HookDefinition) -> impl Display {
    fn settings(hook: Option<&HookDefinition>) -> BTreeMap<&str, &str> {
        let language = hook.and_then(|hook| hook.source.as_ref()).map(|source| ("language", source.0.content_type()));
        let extension = hook.and_then(|hook| hook.config.as_ref()).map(|config| ("config type", &*config.extension));
        let listed = hook.into_iter().flat_map(|hook| &hook.settings).map(|setting| (&*setting.name, &*setting.value));
        listed.chain(language).chain(extension).collect()
    }
    fn files(hook: Option<&HookDefinition>) -> [&[u8]; 2] {
        let source = hook.and_then(|hook| hook.source.as_ref()).map(|(_, source)| &**source);
        [source, hook.and_then(|hook| hook.config.as_ref()).map(|config| &*config.content)]
            .map(Option::unwrap_or_default)
    }
    fmt::from_fn(move |out| {
        let (verb, noun) =
            (if old.is_some() { "change" } else { "create" }, if new.builtin { "pbshook" } else { "hook" });
        writeln!(out, "\n{}", style(format!("{verb} {noun} {}", new.name)).bold())?;
        let (before, after) = (settings(old), settings(Some(new)));
        for (sign, one, other) in [('-', &before, &after), ('+', &after, &before)] {
            let mut differing = one.iter().filter(|(name, value)| other.get(*name) != Some(value));
            differing.try_for_each(|(name, value)| write_line(out, &format!("{sign} {name} = {value}")))?;
        }
        for (title, (before, after)) in
            ["source", "config"].into_iter().zip(files(old).into_iter().zip(files(Some(new))))
        {
            match (str::from_utf8(before), str::from_utf8(after)) {
                _ if before == after => {}
                (Ok(before), Ok(after)) if !before.contains('\0') && !after.contains('\0') => {
                    writeln!(out, "  {title}:")?;
                    let lines =
                        TextDiff::from_lines(before, after).unified_diff().missing_newline_hint(false).to_string();
                    lines.lines().try_for_each(|line| write_line(out, line))?;
                }
                _ => writeln!(out, "  {title}: {} bytes -> {} other bytes", before.len(), after.len())?,
            }
        }
        Ok(())
    })
}

fn write_line(out: &mut Formatter<'_>, line: &str) -> fmt::Result {
    let text = style(printable(&line.replace('\t', "    ")).to_string());
    let text = match line.chars().next() {
        Some('-') => text.red(),
        Some('+') => text.green(),
        _ => text.dim(),
    };
    writeln!(out, "  {text}")
}
