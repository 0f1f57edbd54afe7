//! Turns the parts of `nodes=` into chunks, and spreads over them the host resources that stand beside it.

use super::spec::Part;
use crate::{Code, Refusal, ResourceDef, Select, Size, Value};

/// A consumable is a total to share out among the hosts. Anything else goes into every chunk.
pub(super) fn spread(parts: &mut [Part], def: &ResourceDef, value: &Value) -> Result<(), Refusal> {
    let name = def.name.as_str();
    if name == "ncpus" {
        return spread_cpus(parts, value.as_long().unwrap_or(0));
    }
    let is_total = def.is_summed() && def.kind.is_amount();
    if is_total && parts.iter().any(|part| part.get(name).is_some()) {
        let sum = parts.iter().filter_map(|part| Some(part.get(name)?.as_float()? * f64::from(part.count))).sum();
        return if value.as_float() == Some(sum) { Ok(()) } else { Err(twice(name, value)) };
    }
    let each =
        if is_total { share(value, parts.iter().map(|part| u64::from(part.count)).sum()) } else { value.clone() };
    for part in parts {
        match part.get(name) {
            None => part.resources.insert(0, (name.into(), each.clone())),
            Some(own) if own == value => {}
            Some(_) => return Err(twice(name, value)),
        }
    }
    Ok(())
}

/// Rounded up, so that the job has at least its total. PBS writes a share of memory in `KB`.
fn share(total: &Value, hosts: u64) -> Value {
    match total {
        Value::Size(size) => Size::from_kilobytes(size.kilobytes().div_ceil(hosts)).to_string().to_uppercase().into(),
        Value::Float(number) => (number / hosts as f64).into(),
        other => (other.as_long().unwrap_or(0).unsigned_abs().div_ceil(hosts) as i64).into(),
    }
}

/// Every process gets the same number of CPUs.
fn spread_cpus(parts: &mut [Part], total: i64) -> Result<(), Refusal> {
    let processes = |part: &Part| i128::from(part.count) * i128::from(part.ppn.unwrap_or(1));
    let asked: i128 = parts.iter().map(|part| processes(part) * i128::from(part.cpp.unwrap_or(1))).sum();
    if total == 0 || i128::from(total) == asked {
        return Ok(());
    }
    if parts.iter().any(|part| part.cpp.is_some()) {
        return Err(
            Code::BadValue.because(format!("ncpus={total} disagrees with the {asked} CPUs of nodes=: leave it out"))
        );
    }
    let each = u32::try_from(i128::from(total) / asked).ok().filter(|each| *each <= Select::MAX_CHUNKS);
    if each.is_none() || i128::from(total) % asked != 0 {
        return Err(Code::BadValue.because(format!(
            "ncpus={total} cannot be shared evenly among {asked} processes: leave it out, or make it a multiple of {asked}"
        )));
    }
    parts.iter_mut().for_each(|part| part.cpp = each);
    Ok(())
}

fn twice(name: &str, value: &Value) -> Refusal {
    Code::BadValue.because(format!("{name}={value} disagrees with the {name} inside nodes=: give one of the two"))
}

/// A chunk's resources in PBS's order: ncpus, mem, the rest in the reverse of the order typed, mpiprocs.
pub(super) fn chunk_resources(part: &Part) -> impl Iterator<Item = (&str, Value)> {
    let ppn = i64::from(part.ppn.unwrap_or(1));
    let mpiprocs = part.get("mpiprocs").cloned().or((ppn > 1).then(|| ppn.into()));
    let others = part.resources.iter().rev().filter(|(name, _)| name != "mem" && name != "mpiprocs");
    [("ncpus", (ppn * i64::from(part.cpp.unwrap_or(1))).into())]
        .into_iter()
        .chain(part.get("mem").map(|mem| ("mem", mem.clone())))
        .chain(others.map(|(name, value)| (name.as_str(), value.clone())))
        .chain(mpiprocs.map(|count| ("mpiprocs", count)))
}
