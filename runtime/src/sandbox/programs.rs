//! What a granted program needs in order to start: its interpreter, the loader and its libraries.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::SEARCH_PATH;
use super::view::{Access, EXEC, READ, SYSTEM_FOLDERS};

/// How many entries of a granted folder are looked into.
const MAX_EXAMINED: usize = 2000;
/// A `#!` line or the name of an ELF file's loader lies within this.
const HEAD_BYTES: usize = 4096;

/// The program or folder itself, and all that starting it takes.
pub fn needs(granted: &Path) -> Vec<(PathBuf, Access)> {
    let own_loader = head(Path::new("/proc/self/exe")).and_then(|head| loader(&head));
    let mut needs = vec![(granted.to_owned(), READ | EXEC)];
    let mut queue = std::collections::VecDeque::from([granted.to_owned()]);
    let mut seen = BTreeSet::new();
    while let Some(path) = queue.pop_front() {
        let Ok(real) = path.canonicalize() else { continue };
        if real.is_dir() {
            if path == granted || !path.is_symlink() {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
                queue.extend(entries.take(MAX_EXAMINED.saturating_sub(seen.len() + queue.len())));
            }
            seen.insert(real);
            continue;
        }
        let Some(head) = head(&real) else { continue };
        // A file in the granted folder has no rule of its own, which would go stale if it were replaced.
        if path.is_symlink() || !path.starts_with(granted) {
            needs.push((path, READ | EXEC));
        }
        if !seen.insert(real.clone()) {
            continue;
        }
        queue.extend(interpreters(&head));
        if let Some(loader) = loader(&head) {
            queue.push_back(loader);
            if !SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder)) {
                needs.extend(libraries(&real, own_loader.as_deref()).into_iter().map(|library| (library, READ)));
            }
        }
    }
    needs.sort();
    needs.dedup();
    needs
}

/// The start of a program. `None` for any other file.
fn head(program: &Path) -> Option<Vec<u8>> {
    program.metadata().ok().filter(|file| file.is_file() && file.mode() & 0o111 != 0)?;
    let mut head = vec![0; HEAD_BYTES];
    let length = File::open(program).ok()?.read_at(&mut head, 0).ok()?;
    head.truncate(length);
    Some(head)
}

/// The program on a script's `#!` line and, if that is `env`, the one that it will look for.
fn interpreters(head: &[u8]) -> Vec<PathBuf> {
    let line = head.strip_prefix(b"#!").and_then(|rest| rest.split(|&byte| byte == b'\n').next()).unwrap_or_default();
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let path = |word| Path::new(OsStr::from_bytes(word));
    let mut programs: Vec<PathBuf> = words.next().map(|word| path(word).into()).into_iter().collect();
    if programs.first().is_some_and(|program| program.ends_with("env"))
        && let Some(name) = words.find(|word| !word.starts_with(b"-") && !word.contains(&b'='))
    {
        programs.extend(
            std::env::split_paths(SEARCH_PATH).map(|folder| folder.join(path(name))).find(|file| file.exists()),
        );
    }
    programs.retain(|program| program.is_file());
    programs
}

/// The `PT_INTERP` of a 64-bit ELF file.
fn loader(head: &[u8]) -> Option<PathBuf> {
    fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
        bytes.get(at..)?.first_chunk().copied()
    }
    let offset = |bytes, at| field(bytes, at).map(|field| u64::from_ne_bytes(field) as usize);
    head.strip_prefix(b"\x7fELF\x02")?;
    let count = u16::from_ne_bytes(field(head, 56)?).into();
    let mut segments = head.get(offset(head, 32)?..)?.chunks_exact(size_of::<libc::Elf64_Phdr>()).take(count);
    let segment = segments.find(|segment| field(segment, 0) == Some(libc::PT_INTERP.to_ne_bytes()))?;
    let name = head.get(offset(segment, 8)?..)?.split(|&byte| byte == 0).next()?;
    Some(PathBuf::from(OsStr::from_bytes(name))).filter(|loader| loader.is_file())
}

/// Asks the machine's own loader, which runs none of the program's code for this.
fn libraries(program: &Path, loader: Option<&Path>) -> Vec<PathBuf> {
    let listing = loader.and_then(|loader| Command::new(loader).arg("--list").arg(program).output().ok());
    let listing = String::from_utf8_lossy(listing.as_ref().map_or(&[], |output| &output.stdout));
    let found = listing.lines().filter_map(|line| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0.into()));
    // An interpreter such as PREFIX/bin/python3.12 cannot start without PREFIX/lib/python3.12.
    let own = program.ancestors().nth(2).zip(program.file_name()).map(|(prefix, name)| prefix.join("lib").join(name));
    found.chain(own).collect()
}
