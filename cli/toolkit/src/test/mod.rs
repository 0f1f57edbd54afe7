//! `grapnel hook test`: plays a site's `*.test.toml` files.

mod expect;
mod file;
mod junit;
mod names;
mod play;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use console::style;

use crate::offline::{Site, Workers};
use crate::output::{print, printable};
use file::TestFile;
use play::Play;

const SUFFIX: &str = ".test.toml";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder with a site.qmgr, or a folder of such folders
    site: PathBuf,
    /// Play only the tests whose names contain this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub struct Played {
    /// The file, and the variant if there is one.
    suite: String,
    file: String,
    line: usize,
    name: String,
    seconds: f64,
    failure: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut folders = entries(&self.site, |path| path.join(Site::FILE).is_file()).unwrap_or_default();
        if folders.is_empty() || self.site.join(Site::FILE).exists() {
            folders = vec![self.site.clone()];
        }
        let mut results = Vec::new();
        for folder in folders {
            let (site, workers) = (Site::open(&folder)?, Workers::new()?);
            results.extend(play(&site, &workers, self.only.as_deref().unwrap_or_default(), true)?);
        }
        match &self.only {
            Some(text) => ensure!(!results.is_empty(), "no test has \"{text}\" in its name"),
            None => ensure!(!results.is_empty(), "{} has no *{SUFFIX} file", self.site.display()),
        }
        if let Some(path) = &self.junit {
            let xml = junit::xml(&results).to_string();
            std::fs::write(path, xml).with_context(|| format!("cannot write {}", path.display()))?;
        }
        print("\n")?;
        Ok(if summarize(&results)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Plays a site's tests, and prints each failure as it comes.
pub fn play(site: &Site, workers: &Workers, only: &str, list_passes: bool) -> Result<Vec<Played>> {
    let paths = entries(&site.folder, |path| path.to_string_lossy().to_lowercase().ends_with(SUFFIX))?;
    let files = paths.iter().map(|path| TestFile::read(path)).collect::<Result<Vec<_>>>()?;
    if files.is_empty() {
        site.load(workers, &crate::offline::AsWritten, jiff::Timestamp::now().as_second(), None)?;
    }
    let mut results = Vec::<Played>::new();
    for file in &files {
        for variant in [None].into_iter().chain(file.content.variants.iter().map(Some)) {
            let variant = variant.map(|variant| (variant.get_ref().as_path(), variant.span()));
            if let Some((path, span)) = variant.clone() {
                ensure!(site.folder.join(path).is_file(), "{}: there is no file {}", file.place(span), path.display());
            }
            let variant = variant.map(|(path, _)| path);
            let with = variant.map(|path| format!(" with {}", path.display())).unwrap_or_default();
            let suite = format!("{}{with}", file.path.display());
            let mut heading = Some(format!("{}\n", style(&suite).bold()));
            for test in &file.content.test {
                let (line, step) = (file.line(test.span()), test.get_ref());
                let name = step
                    .name
                    .clone()
                    .filter(|name| !name.is_empty())
                    .or(step.run.clone())
                    .unwrap_or_else(|| format!("line {line}"));
                if !name.contains(only) {
                    continue;
                }
                let started = Instant::now();
                let failure = Play::new(site, variant, workers, file, test)?.run(site).err();
                let (failure, seconds) = (failure.map(|error| format!("{error:#}")), started.elapsed().as_secs_f64());
                let played = Played {
                    suite: suite.clone(),
                    file: file.path.display().to_string(),
                    line,
                    name,
                    seconds,
                    failure,
                };
                if list_passes || played.failure.is_some() {
                    print(heading.take().unwrap_or_default() + &show(&played))?;
                }
                results.push(played);
            }
        }
    }
    Ok(results)
}

fn show(test: &Played) -> String {
    let Some(failure) = &test.failure else {
        return format!("  {}    {}\n", style("ok").green(), printable(&test.name));
    };
    let lines: String = failure.lines().map(|line| format!("        {line}\n")).collect();
    format!("  {}  {}\n{lines}", style("FAIL").red().bold(), printable(&test.name))
}

/// Prints the totals, and tells whether all passed.
pub fn summarize(results: &[Played]) -> Result<bool> {
    let failed = results.iter().filter(|test| test.failure.is_some()).count();
    print(format_args!("{} passed, {failed} failed\n", results.len() - failed))?;
    Ok(failed == 0)
}

/// What a folder holds, by name, but for hidden files such as an editor's.
fn entries(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        paths.extend(Some(entry.path()).filter(|path| !is_hidden && wanted(path)));
    }
    paths.sort();
    Ok(paths)
}
