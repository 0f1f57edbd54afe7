//! The worker's memory: capped by the kernel, and measured between calls.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::File;
use std::os::unix::fs::FileExt;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{SysconfVar, sysconf};

use crate::protocol::OUT_OF_MEMORY;

/// Caps private writable memory. Address space that is only reserved does not count.
pub fn limit(bytes: u64) -> nix::Result<()> {
    let bytes = bytes.clamp(1, getrlimit(Resource::RLIMIT_DATA)?.1);
    setrlimit(Resource::RLIMIT_DATA, bytes, bytes)
}

/// Reads the figure that [`limit`] caps, with one system call.
pub struct Gauge {
    statm: File,
    page_size: u64,
}

impl Gauge {
    pub fn open() -> std::io::Result<Self> {
        let page_size = sysconf(SysconfVar::PAGE_SIZE)?.unwrap_or(4096) as u64;
        Ok(Self { statm: File::open("/proc/self/statm")?, page_size })
    }

    pub fn bytes(&self) -> u64 {
        const DATA: usize = 5;
        let mut line = [0; 128];
        let length = self.statm.read_at(&mut line, 0).unwrap_or(0);
        let pages = str::from_utf8(&line[..length]).ok().and_then(|line| line.split(' ').nth(DATA)?.parse().ok());
        pages.unwrap_or(0) * self.page_size
    }
}

/// The system's allocator, but that a refusal ends the worker with a status that names the cause.
pub struct Allocator;

fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { super::exit(OUT_OF_MEMORY) } else { block }
}

// SAFETY: every request goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block came from the system's allocator, with this layout.
        granted(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from the system's allocator, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}
