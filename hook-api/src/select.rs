//! `select`: the chunks that a job or reservation asks for.

use std::fmt;

use crate::{Code, Refusal, ResourceDefs, Text, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub chunks: Vec<Chunk>,
}

/// So many of one kind of chunk, with its resources as they were typed.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    pub count: u32,
    /// False where the count was left out, so that a queue's `default_chunk.nchunk` may give it.
    pub counted: bool,
    pub resources: Vec<(Text, Text)>,
}

/// How [`Select::increment`] grows one kind of chunk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Growth {
    By(u32),
    Percent(f64),
}

impl std::str::FromStr for Growth {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let growth = match text.trim().strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|percent| *percent >= 0.0).map(Self::Percent),
            None => text.trim().parse().ok().map(Self::By),
        };
        growth.ok_or_else(|| format!("\"{text}\" is neither a number of chunks nor a percentage"))
    }
}

impl Select {
    pub const MAX_BYTES: usize = 8 << 20;
    pub const MAX_CHUNKS: u32 = 1_000_000;

    /// Checks the form alone. [`Chunk::values`] checks the resources.
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        if text.len() > Self::MAX_BYTES {
            return Err(malformed(format!("a select has at most {} bytes", Self::MAX_BYTES)));
        }
        let mut select = Self { chunks: split_unquoted(text, '+').map(Chunk::parse).collect::<Result<_, _>>()? };
        // Scripts that work out their counts may ask for none of one kind.
        select.chunks.retain(|chunk| chunk.count > 0);
        if select.chunks.is_empty() {
            return Err(malformed(format!("a chunk count is between 1 and {}, not 0", Self::MAX_CHUNKS)));
        }
        if select.count() > Self::MAX_CHUNKS.into() {
            return Err(malformed(format!("a select has at most {} chunks", Self::MAX_CHUNKS)));
        }
        Ok(select)
    }

    /// Spells chunks that a hook has put together, unless the text would be read back as other chunks.
    pub fn spell(&self) -> Result<Text, Refusal> {
        let text = crate::text!("{self}");
        let read = Self::parse(&text)?.chunks;
        if !read.iter().map(|chunk| &chunk.resources).eq(self.chunks.iter().map(|chunk| &chunk.resources)) {
            return Err(malformed(format!("a name or value in {text} has a stray quote, blank or separator")));
        }
        Ok(text)
    }

    pub fn count(&self) -> u64 {
        self.chunks.iter().map(|chunk| u64::from(chunk.count)).sum()
    }

    /// Adds spare chunks to each kind, given its position. The job's first chunk has no spare.
    pub fn increment(&self, growth: impl Fn(usize) -> Growth) -> Self {
        let grow = |(position, chunk): (usize, &Chunk)| {
            let sisters = chunk.count.saturating_sub(u32::from(position == 0));
            let spares = match growth(position) {
                _ if sisters == 0 => 0,
                Growth::By(count) => count,
                Growth::Percent(percent) => (f64::from(sisters) * percent / 100.0).ceil() as u32,
            };
            Chunk::new(chunk.count.saturating_add(spares), chunk.resources.clone())
        };
        Self { chunks: self.chunks.iter().enumerate().map(grow).collect() }
    }
}

impl Chunk {
    const MAX_RESOURCES: usize = 256;

    pub fn new(count: u32, resources: Vec<(Text, Text)>) -> Self {
        Self { count, counted: true, resources }
    }

    fn parse(text: &str) -> Result<Self, Refusal> {
        let mut parts = split_unquoted(text, ':').map(str::trim).peekable();
        let mut chunk = Self { count: 1, counted: false, resources: Vec::new() };
        if let Some(count) = parts.next_if(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit())) {
            chunk.counted = true;
            chunk.count = count.parse().ok().filter(|count| *count <= Select::MAX_CHUNKS).ok_or_else(|| {
                malformed(format!("a chunk count is between 1 and {}, not {count}", Select::MAX_CHUNKS))
            })?;
        }
        for part in parts {
            let pair = part.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
            let Some((name, value)) = pair.filter(|(name, value)| !name.is_empty() && !value.is_empty()) else {
                return Err(malformed(format!("\"{part}\" in a select is neither a count nor RESOURCE=VALUE")));
            };
            if chunk.get(name).is_some() {
                return Err(Code::DuplicateResource.naming(name));
            }
            if chunk.resources.len() == Self::MAX_RESOURCES {
                return Err(malformed(format!("a chunk has at most {} resources", Self::MAX_RESOURCES)));
            }
            if unquoted(value).contains(['"', '\'', '(', ')']) || value.contains(char::is_control) {
                return Err(malformed(format!("the value of {name} has a stray quote, bracket or control character")));
            }
            chunk.resources.push((name.into(), value.into()));
        }
        Ok(chunk)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.resources.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| unquoted(value))
    }

    /// Sets a resource in its place, or at the end. A value with a separator in it is quoted.
    pub fn set(&mut self, name: &str, value: &str) {
        let value = if value.contains([':', '+', ' ']) { crate::text!("\"{value}\"") } else { value.into() };
        match self.resources.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(entry) => entry.1 = value,
            None => self.resources.push((name.into(), value)),
        }
    }

    /// One resource as a hook sees it: under its defined name and in its type, so that `NCPUS=4` does not escape a
    /// rule on `ncpus`. What the server will refuse anyway stays as it was typed.
    pub fn typed<'a>(&self, name: &'a str, defs: &'a ResourceDefs) -> (&'a str, Value) {
        let (text, def) = (self.get(name).unwrap_or_default(), defs.get(name));
        let value = def.and_then(|def| def.kind.value_type().parse(text).ok());
        (def.map_or(name, |def| &def.name), value.unwrap_or_else(|| text.into()))
    }

    /// Leaves the chunk with exactly these resources. Those that it had already keep their place and spelling.
    pub fn revise(&mut self, mut wanted: Vec<(Text, Text)>, defs: &ResourceDefs) {
        self.resources.retain(|(name, _)| wanted.iter().any(|(kept, _)| kept.eq_ignore_ascii_case(name)));
        wanted.retain(|(name, value)| self.get(name).is_none() || self.typed(name, defs).1.to_string() != *value);
        wanted.iter().for_each(|(name, value)| self.set(name, value));
    }

    /// Each resource under its defined name, with a value of its type.
    pub fn values(&self, defs: &ResourceDefs) -> Result<Vec<(Text, Value)>, Refusal> {
        let read = |(name, value): &(Text, Text)| {
            let def = defs.require(name)?;
            if !def.is_host_level() {
                let cause =
                    format!("{name} belongs to the whole job: ask for it with -l {name}=..., outside the select");
                return Err(Code::NotInSelect.naming(name).because(cause));
            }
            let value = def.parse_request(unquoted(value));
            Ok((def.name.clone(), value.map_err(|cause| Code::BadValue.at("select", Some(name)).because(cause))?))
        };
        self.resources.iter().map(read).collect()
    }
}

fn malformed(cause: String) -> Refusal {
    Code::BadValue.at("Resource_List", Some("select")).because(cause)
}

fn unquoted(value: &str) -> &str {
    ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(value)
}

fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut open_quote = None;
    text.split(move |c| {
        match open_quote {
            None if c == '"' || c == '\'' => open_quote = Some(c),
            Some(quote) if c == quote => open_quote = None,
            _ => {}
        }
        open_quote.is_none() && c == separator
    })
}

impl fmt::Display for Chunk {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        if self.counted || self.count != 1 || self.resources.is_empty() {
            write!(out, "{}", self.count)?;
            separator = ":";
        }
        for (name, value) in &self.resources {
            write!(out, "{separator}{name}={value}")?;
            separator = ":";
        }
        Ok(())
    }
}

impl fmt::Display for Select {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut chunks = self.chunks.iter().enumerate();
        chunks.try_for_each(|(position, chunk)| write!(out, "{}{chunk}", if position == 0 { "" } else { "+" }))
    }
}
