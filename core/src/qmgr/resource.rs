//! `create`, `set`, `unset` and `delete resource`.

use grapnel_hook_api::attribute::{job, resource as attribute, resv};
use grapnel_hook_api::resource::{
    CONSUMED, CONSUMED_FIRST, FLAG_LETTERS, HOST, INVISIBLE, POOLED, READ_ONLY, STANDARD,
};
use grapnel_hook_api::{
    Attr, Attrs, Code, Kind, Object, Refusal, ResourceDef, ResourceDefs, ResourceType, Select, Text,
};
use grapnel_wire::Verb;

use super::{applied, check_name};
use crate::Core;
use crate::settings::Assignment;

pub(crate) fn resource_object(def: &ResourceDef) -> Object {
    let flags: Text = FLAG_LETTERS.iter().filter(|(_, flag)| def.has(*flag)).map(|(letter, _)| *letter).collect();
    let mut attrs = Attrs::default().with(attribute::TYPE, def.kind.name());
    attrs.assign(attribute::FLAG, (!flags.is_empty()).then(|| flags.into()));
    Object::new(Kind::Resource, def.name.clone(), attrs)
}

fn read_def(name: &str, attrs: &Attrs) -> Result<ResourceDef, Refusal> {
    let refuse = |attr: Attr, cause: String| Code::BadValue.because(format!("{}: {cause}", attr.name()));
    let word = attrs.text(attribute::TYPE).unwrap_or("string").trim();
    let kind = ResourceType::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, kind)| *kind);
    let kind = kind.ok_or_else(|| {
        refuse(attribute::TYPE, format!("a type is one of {}", ResourceType::NAMES.map(|(name, _)| name).join(", ")))
    })?;
    let flag_of = |letter| FLAG_LETTERS.iter().find(|(known, _)| *known == letter).map(|(_, flag)| *flag);
    let flags = attrs
        .text(attribute::FLAG)
        .unwrap_or_default()
        .trim()
        .chars()
        .try_fold(0, |flags, letter| Some(flags | flag_of(letter)?));
    let def = ResourceDef {
        name: name.into(),
        kind,
        flags: flags.ok_or_else(|| refuse(attribute::FLAG, "the flags are h, n, f, q, m, r and i".into()))?,
    };
    let cause = match () {
        () if def.has(CONSUMED | CONSUMED_FIRST | POOLED) && !kind.is_amount() => {
            "only a long, a float or a size can be consumed"
        }
        () if def.has(CONSUMED | CONSUMED_FIRST) && !def.has(HOST) => "n and f go with h",
        () if def.has(CONSUMED) && def.has(CONSUMED_FIRST) => "n and f exclude each other",
        () if def.has(READ_ONLY) && def.has(INVISIBLE) => "r and i exclude each other",
        () => return Ok(def),
    };
    Err(refuse(attribute::FLAG, cause.into()))
}

/// The standard resources, and those of PBS's `resourcedef` file. Its lines are `NAME type=TYPE flag=FLAGS`.
pub fn read_resourcedef(text: &str) -> ResourceDefs {
    let mut defs = ResourceDefs::default();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let mut words = line.trim_start_matches('\u{feff}').split([' ', '\t', '=']).filter(|word| !word.is_empty());
        let Some(name) = words.next() else { continue };
        let pairs = std::iter::from_fn(|| Some((Attr::named(Kind::Resource, words.next()?)?, words.next()?.into())));
        read_def(name, &pairs.collect()).into_iter().for_each(|def| defs.define(def));
    }
    defs
}

impl Core {
    pub(super) fn manage_resource(
        &mut self,
        verb: Verb,
        name: &str,
        assignments: &[Assignment],
    ) -> Result<(), Refusal> {
        // PBS has no `procs`, so a site's dump may define its own.
        let present = self
            .defs
            .get(name)
            .filter(|def| verb != Verb::Create || !(def.has(STANDARD) && def.name == "procs"))
            .cloned();
        match (verb, present) {
            (Verb::Create, Some(def)) => {
                return Err(Code::Duplicate.because(format!("resource {} exists", def.name)));
            }
            (Verb::Create, None) => {
                check_name(name, "_-[]#^", "resource")?;
                self.defs.define(read_def(name, &applied(&Attrs::default(), assignments)?)?);
            }
            (_, None) => return Err(Code::UnknownResource.because(format!("there is no resource {name}"))),
            (_, Some(def)) if def.has(STANDARD) => {
                return Err(Code::InvalidRequest.because(format!("{name} is a standard resource")));
            }
            (Verb::Delete, Some(def)) => {
                self.check_unused(&def.name)?;
                self.unset_everywhere(&def.name);
                self.defs.remove(name);
            }
            (Verb::Set | Verb::Unset, Some(def)) => {
                let changed = read_def(&def.name, &applied(&resource_object(&def).attrs, assignments)?)?;
                if changed.kind != def.kind
                    || (changed.flags ^ def.flags) & (HOST | CONSUMED | CONSUMED_FIRST | POOLED) != 0
                {
                    self.check_unused(&def.name)?;
                }
                if changed.kind != def.kind && self.configured().any(|attrs| names_resource(attrs, name)) {
                    return Err(Code::ResourceBusy.because(format!("{name} is set on the server, a queue or a vnode")));
                }
                self.defs.define(changed);
                self.reindex_vnodes();
            }
        }
        self.config_changed();
        Ok(())
    }

    fn configured(&self) -> impl Iterator<Item = &Attrs> {
        self.queues
            .iter()
            .map(|queue| &queue.attrs)
            .chain(self.vnodes.iter().map(|(_, vnode)| &vnode.attrs))
            .chain([&self.server])
    }

    fn check_unused(&self, name: &str) -> Result<(), Refusal> {
        let asks = |attrs: &Attrs, list: Attr, select: Attr| {
            let select =
                attrs.text(select).filter(|select| select.contains(name)).and_then(|select| Select::parse(select).ok());
            let is_group = attrs
                .resources(list)
                .text("place")
                .is_some_and(|place| place.split(':').any(|part| part.strip_prefix("group=") == Some(name)));
            is_group
                || attrs.resources(list).contains(name)
                || select.is_some_and(|select| select.chunks.iter().any(|chunk| chunk.get(name).is_some()))
        };
        let job = self
            .jobs
            .all
            .values()
            .find(|job| !job.is_finished() && asks(&job.attrs, job::RESOURCE_LIST, job::SCHEDSELECT));
        let resv = || {
            self.resvs
                .values()
                .find(|resv| asks(&resv.attrs, resv::RESOURCE_LIST, resv::SCHEDSELECT))
                .map(|resv| self.resv_id(resv))
        };
        job.map(|job| self.job_id(job))
            .or_else(resv)
            .map_or(Ok(()), |id| Err(Code::ResourceBusy.because(format!("{id} asks for {name}"))))
    }

    fn unset_everywhere(&mut self, name: &str) {
        let unset = |attrs: &mut Attrs| {
            let holding: Vec<_> = attrs
                .iter()
                .filter(|(_, value)| value.as_resources().is_some_and(|set| set.contains(name)))
                .map(|(attr, _)| attr)
                .collect();
            holding.into_iter().for_each(|attr| attrs.assign_resource(attr, name, None));
        };
        unset(&mut self.server);
        for queue in self
            .queues
            .iter()
            .filter(|queue| names_resource(&queue.attrs, name))
            .map(|queue| queue.name.clone())
            .collect::<Vec<_>>()
        {
            self.update_queue(&queue, unset);
        }
        for id in self
            .vnodes
            .iter()
            .filter(|(_, vnode)| names_resource(&vnode.attrs, name))
            .map(|(id, _)| id)
            .collect::<Vec<_>>()
        {
            self.update_vnode(id, unset);
        }
    }
}

fn names_resource(attrs: &Attrs, name: &str) -> bool {
    attrs.iter().filter_map(|(_, value)| value.as_resources()).any(|resources| resources.contains(name))
}
