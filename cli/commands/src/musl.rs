//! Stands in for the two parts of musl that would slow a long listing. See `scripts/build-commands`.

use std::mem::MaybeUninit;

#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

unsafe extern "C" {
    /// musl's own, under the name that the linker's `--wrap` gives it.
    fn __real_memcpy(to: *mut u8, from: *const u8, length: usize) -> *mut u8;
}

/// A listing is made of short texts, and musl takes longer to begin a copy than these take to finish.
// SAFETY: only `--wrap=memcpy` uses this name, for calls that have this signature.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_memcpy(to: *mut u8, from: *const u8, length: usize) -> *mut u8 {
    // SAFETY: the caller vouches for `length` bytes at each, and no arm's type is longer than its length.
    unsafe {
        match length {
            0 => {}
            1 => copy_ends::<u8>(to, from, length),
            2..4 => copy_ends::<u16>(to, from, length),
            4..8 => copy_ends::<u32>(to, from, length),
            8..16 => copy_ends::<u64>(to, from, length),
            16..=32 => copy_ends::<u128>(to, from, length),
            _ => return __real_memcpy(to, from, length),
        }
    }
    to
}

/// Copies the first and the last `T`, which is all of a length from one to two of them.
unsafe fn copy_ends<T>(to: *mut u8, from: *const u8, length: usize) {
    let last = length - size_of::<T>();
    // SAFETY: each lies within the caller's bytes, which need not be aligned or initialized.
    unsafe {
        let head = from.cast::<MaybeUninit<T>>().read_unaligned();
        let tail = from.add(last).cast::<MaybeUninit<T>>().read_unaligned();
        to.cast::<MaybeUninit<T>>().write_unaligned(head);
        to.add(last).cast::<MaybeUninit<T>>().write_unaligned(tail);
    }
}
