//! `grapnel hook new`: a working hook with its test. No file is ever overwritten.

mod scenario;
mod source;

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use grapnel_hook_api::{Event, Language};

use crate::offline::Site;
use crate::output::print;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Lang {
    Python,
    Lua,
    Rust,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The hook's name. It joins the site in this folder, or else gets a folder of its own
    name: String,
    /// The language to write it in
    #[arg(long, ignore_case = true, default_value = "python")]
    lang: Lang,
    /// The event that calls it
    #[arg(long, value_parser = Event::named, default_value = "queuejob")]
    event: Event,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (name, event) = (self.name.as_str(), self.event);
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        ensure!(is_word, "a hook's name is a letter, then letters, digits, _ and -");
        ensure!(!name.to_lowercase().starts_with("pbs"), "names that start with pbs are kept for built-in hooks");
        let joins = Path::new(Site::FILE).exists();
        let folder = PathBuf::from(if joins { "" } else { name });

        let (rule, tests) = scenario::of(event, name);
        let source = source::of(self.lang, &rule, name, &format!("{}: {}", event.name(), event.def().doc));
        let (language, imported, written) = match self.lang {
            Lang::Python => (Language::Python, format!("{name}.py"), format!("{name}.py")),
            Lang::Lua => (Language::Lua, format!("{name}.lua"), format!("{name}.lua")),
            Lang::Rust => (Language::Wasm, format!("{name}.wasm"), format!("{name}/src/lib.rs")),
        };
        let mut files = vec![(written, source), (format!("{name}.test.toml"), tests)];
        if event == Event::ExecJobAbort && !folder.join(scenario::REFUSER.0).exists() {
            files.push((scenario::REFUSER.0.into(), scenario::REFUSER.1.into()));
        }
        let to_edit = files.len();
        if self.lang == Lang::Rust {
            files.extend(source::rust_crate(name).into_iter().map(|(path, text)| (format!("{name}/{path}"), text)));
        }
        let files: Vec<_> = files.into_iter().map(|(path, text)| (folder.join(path), text)).collect();
        for (path, _) in &files {
            ensure!(!path.exists(), "{} is there already", path.display());
        }
        for (path, text) in &files {
            let write = || fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| fs::write(path, text));
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }

        let site = folder.join(Site::FILE);
        let gap = if site.exists() { "\n" } else { "" };
        let (event, content_type) = (event.name(), language.content_type());
        let mut script = fs::File::options().create(true).append(true).open(&site)?;
        writeln!(
            script,
            "{gap}create hook {name} event={event}\nimport hook {name} {content_type} default {imported}"
        )?;

        for path in files[..to_edit].iter().map(|(path, _)| path).chain([&site]) {
            print(format_args!("wrote {}\n", path.display()))?;
        }
        if self.lang == Lang::Rust {
            print(format_args!(
                "\nBuild it now, and again after each change:\n  rustup target add wasm32-unknown-unknown\n  \
                 (cd {} && cargo build --release && cp target/wasm32-unknown-unknown/release/hook.wasm ../{imported})\n",
                folder.join(name).display()
            ))?;
        }
        print(format_args!("\nTest it:\n  grapnel hook test {}\n", if joins { "." } else { name }))?;
        Ok(ExitCode::SUCCESS)
    }
}
