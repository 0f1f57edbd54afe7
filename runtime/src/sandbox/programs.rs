//! What a granted program needs in order to start: its interpreter, the loader and its libraries.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use elf::endian::NativeEndian;
use elf::{ElfStream, abi};

use super::SEARCH_PATH;
use super::view::{Access, EXEC, READ, SYSTEM_FOLDERS};

/// How many entries of a granted folder are looked into.
const MAX_EXAMINED: usize = 2000;
/// The kernel reads no more of a `#!` line.
const HEAD_BYTES: u64 = 256;

/// The program or folder itself, and all that starting it takes.
pub fn needs(granted: &Path) -> BTreeSet<(PathBuf, Access)> {
    let mut needs = BTreeSet::from([(granted.to_owned(), READ | EXEC)]);
    let mut queue = VecDeque::from([granted.to_owned()]);
    let (mut seen, mut libraries) = (BTreeSet::new(), Libraries::new());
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
        if path.is_symlink() || !path.starts_with(granted) {
            needs.insert((path, READ | EXEC));
        }
        if !seen.insert(real.clone()) {
            continue;
        }
        queue.extend(interpreters(&head));
        if let Some(loader) = loader(&real) {
            queue.push_back(loader);
            if !SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder)) {
                libraries.add_those_of(&real, &[]);
                needs.extend(python_library(&real).map(|folder| (folder, READ)));
            }
        }
    }
    needs.extend(libraries.found.into_iter().map(|library| (library, READ)));
    needs
}

/// The start of a program. `None` for any other file.
fn head(program: &Path) -> Option<Vec<u8>> {
    program.metadata().ok().filter(|file| file.is_file() && file.mode() & 0o111 != 0)?;
    let mut head = Vec::new();
    File::open(program).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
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

fn open_elf(path: &Path) -> Option<ElfStream<NativeEndian, File>> {
    ElfStream::open_stream(path.is_file().then(|| File::open(path).ok())??).ok()
}

fn loader(program: &Path) -> Option<PathBuf> {
    let segment = *open_elf(program)?.segments().iter().find(|segment| segment.p_type == abi::PT_INTERP)?;
    let mut name = vec![0; segment.p_filesz.saturating_sub(1).min(libc::PATH_MAX as u64) as usize];
    File::open(program).ok()?.read_exact_at(&mut name, segment.p_offset).ok()?;
    Some(PathBuf::from(OsStr::from_bytes(&name))).filter(|loader| loader.is_file())
}

/// `PREFIX/bin/python3.12` cannot start without `PREFIX/lib/python3.12`.
fn python_library(program: &Path) -> Option<PathBuf> {
    let name = program.file_name()?.to_str().filter(|name| name.starts_with("python"))?;
    Some(program.ancestors().nth(2)?.join("lib").join(name))
}

/// Finds shared libraries outside the loader's default folders. Asking the loader, as `ldd` does, could run
/// code of the program's choice outside the sandbox.
struct Libraries {
    configured: Vec<PathBuf>,
    found: BTreeSet<PathBuf>,
}

impl Libraries {
    fn new() -> Self {
        let files = fs::read_dir("/etc/ld.so.conf.d").into_iter().flatten().flatten().map(|entry| entry.path());
        let texts: Vec<_> = files.chain(["/etc/ld.so.conf".into()]).flat_map(fs::read_to_string).collect();
        let mut configured: Vec<_> =
            std::env::split_paths(&std::env::var("LD_LIBRARY_PATH").unwrap_or_default()).collect();
        configured.extend(texts.iter().flat_map(|text| text.lines()).map(|line| line.trim().into()));
        configured.retain(|folder| folder.is_absolute());
        Self { configured, found: BTreeSet::new() }
    }

    fn add_those_of(&mut self, file: &Path, inherited: &[PathBuf]) -> Option<()> {
        let mut elf = open_elf(file)?;
        let entries: Vec<_> = elf.dynamic().ok()??.iter().collect();
        let (_, strings) = elf.dynamic_symbol_table().ok()??;
        let texts = |tag| {
            let tagged = entries.iter().filter(move |entry| entry.d_tag == tag);
            tagged.filter_map(|entry| strings.get(entry.d_val() as usize).ok())
        };
        let origin = file.parent()?.to_str()?;
        let own = texts(abi::DT_RPATH).chain(texts(abi::DT_RUNPATH)).flat_map(|list| list.split(':'));
        let own = own.map(|folder| folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin).into());
        let folders: Vec<PathBuf> = own.chain(inherited.iter().cloned()).collect();
        for name in texts(abi::DT_NEEDED) {
            let mut candidates = folders.iter().chain(&self.configured).map(|folder| folder.join(name));
            if let Some(library) = candidates.find(|candidate| open_elf(candidate).is_some())
                && self.found.len() < MAX_EXAMINED
                && self.found.insert(library.clone())
            {
                self.add_those_of(&library, &folders);
            }
        }
        Some(())
    }
}
