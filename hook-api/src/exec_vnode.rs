//! `exec_vnode`: which vnodes give what to each chunk.

use std::str::FromStr;

use crate::Text;

/// `(a:ncpus=2+b:ncpus=1)+(c:ncpus=4)` has two chunks, the first from two vnodes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExecVnode {
    pub chunks: Vec<Vec<VnodeShare>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VnodeShare {
    pub vnode: Text,
    pub resources: Vec<(Text, Text)>,
}

impl ExecVnode {
    pub fn shares(&self) -> impl Iterator<Item = &VnodeShare> {
        self.chunks.iter().flatten()
    }
}

impl FromStr for ExecVnode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("\"{text}\" is not (VNODE:RESOURCE=AMOUNT...)+(...)");
        let (mut chunks, mut open) = (Vec::new(), None::<Vec<VnodeShare>>);
        for part in text.split('+').map(str::trim) {
            let inner = part.strip_prefix('(');
            if inner.is_some() && open.replace(Vec::new()).is_some() {
                return Err(malformed());
            }
            let inner = inner.unwrap_or(part);
            let closed = inner.strip_suffix(')');
            let share = parse_share(closed.unwrap_or(inner)).ok_or_else(malformed)?;
            match &mut open {
                Some(shares) => shares.push(share),
                None if closed.is_some() => return Err(malformed()),
                None => chunks.push(vec![share]),
            }
            chunks.extend(open.take_if(|_| closed.is_some()));
        }
        if open.is_some() { Err(malformed()) } else { Ok(Self { chunks }) }
    }
}

fn parse_share(text: &str) -> Option<VnodeShare> {
    let mut parts = text.split(':').map(str::trim);
    let vnode = parts.next().filter(|name| !name.is_empty() && !name.contains(['=', '(', ')']))?.into();
    let resources = parts.map(|part| part.split_once('=').map(|(name, value)| (name.into(), value.into())));
    Some(VnodeShare { vnode, resources: resources.collect::<Option<_>>()? })
}
