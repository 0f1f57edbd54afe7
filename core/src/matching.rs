//! Gives each wanted chunk a held chunk of its own, whenever some choice does.

/// `wanted[w]` chunks of each kind `w` are asked for. `held[h]` is the kind of each held chunk, the most
/// preferred first, and `fits(w, kind)` says whether a held kind will do. Kinds are numbered from 0.
///
/// Returns for each held chunk the wanted kind that it serves, or the wanted kind that cannot be met.
/// Of all the choices that work, it takes the one that keeps the most preferred chunks.
pub fn assign(
    _wanted: &[u32],
    _held: &[usize],
    _fits: impl Fn(usize, usize) -> bool,
) -> Result<Vec<Option<usize>>, usize> {
    Err(0)
}
