//! `import hook`, `export hook` and `grapnel apply`. A source is taken only once a worker has compiled it.

use std::sync::Arc;

use grapnel_hook_api::{Access, Code, ConfigFile, Kind, Language, Refusal, Text, ToText};
use grapnel_wire::{Directive, HookDefinition, Reply, Setting, Verb};

use super::hook::{check_hook_name, with_settings};
use crate::bus::Hook;
use crate::journal::Row;
use crate::op::Op;
use crate::{Answered, Core, Question};

const CONFIG: &str = "application/x-config";
const MAX_FILE_BYTES: usize = 64 << 20;

fn language_of(content_type: &str) -> Result<Language, Refusal> {
    Language::ALL.into_iter().find(|language| language.content_type().eq_ignore_ascii_case(content_type)).ok_or_else(
        || {
            Code::BadValue.because(format!(
                "a content type is one of {} and {CONFIG}",
                Language::ALL.map(Language::content_type).join(", ")
            ))
        },
    )
}

/// The file without a byte-order mark, on which JSON and INI readers stumble. JSON must be valid.
fn read_config(hook: &Hook, file: ConfigFile) -> Result<ConfigFile, Refusal> {
    let content: Arc<[u8]> = file.content.strip_prefix(b"\xef\xbb\xbf").map_or(file.content.clone(), Into::into);
    let extension =
        if file.extension.chars().all(|c| c.is_ascii_alphanumeric()) { file.extension } else { Text::default() };
    let checked = match () {
        () if hook.is_builtin() => Core::check_builtin_config(&hook.name, &content),
        () if extension.eq_ignore_ascii_case("json") => serde_json::from_slice::<serde::de::IgnoredAny>(&content)
            .map(drop)
            .map_err(|error| format!("it is not JSON: {error}")),
        () => Ok(()),
    };
    checked
        .map(|()| ConfigFile { extension, content })
        .map_err(|cause| Code::BadValue.saying(format!("the config file of {} is refused", hook.name)).because(cause))
}

impl Core {
    pub(crate) fn import(
        &mut self,
        op: Op,
        name: Text,
        builtin: bool,
        content_type: &str,
        file_name: &str,
        content: Vec<u8>,
    ) {
        let directive = Directive { verb: Verb::Set, kind: Kind::Hook, builtin, name, settings: Vec::new() };
        let mut hook =
            match op.require_admin().and_then(|()| self.with_file(&directive, content_type, file_name, content)) {
                Ok(hook) => hook,
                Err(refusal) => return self.report_directive(op, super::IMPORT, &directive, Err(refusal)),
            };
        hook.refresh_spec(self.ticket());
        let is_config = content_type.eq_ignore_ascii_case(CONFIG);
        self.check_hooks(if is_config { Vec::new() } else { vec![hook.clone()] }, move |core, checked| {
            // Its attributes, or its other file, may have changed while the worker compiled it.
            let result = checked.and_then(|()| core.hook(&directive.name, builtin).cloned()).map(|mut present| {
                if is_config {
                    present.config = hook.config
                } else {
                    (present.source, present.spec) = (hook.source, hook.spec)
                }
                core.store_hook(present);
                Reply::Done
            });
            core.report_directive(op, super::IMPORT, &directive, result);
        });
    }

    fn with_file(
        &self,
        directive: &Directive,
        content_type: &str,
        file_name: &str,
        content: Vec<u8>,
    ) -> Result<Hook, Refusal> {
        let mut hook = self.hook(&directive.name, directive.builtin)?.clone();
        if content.len() > MAX_FILE_BYTES {
            return Err(Code::BadValue.because(format!("a hook's file has at most {MAX_FILE_BYTES} bytes")));
        }
        if content_type.eq_ignore_ascii_case(CONFIG) {
            let extension = std::path::Path::new(file_name)
                .extension()
                .and_then(|extension| extension.to_str())
                .unwrap_or_default();
            hook.config =
                Some(read_config(&hook, ConfigFile { extension: extension.into(), content: content.into() })?);
        } else if hook.is_builtin() {
            return Err(Code::Unauthorized.because("a built-in hook has no source"));
        } else {
            hook.source = Some((language_of(content_type)?, content.into()));
        }
        Ok(hook)
    }

    fn check_hooks(&mut self, mut hooks: Vec<Hook>, then: impl FnOnce(&mut Self, Result<(), Refusal>) + 'static) {
        let Some(spec) = std::iter::from_fn(|| hooks.pop()).find_map(|hook| hook.spec) else {
            return then(self, Ok(()));
        };
        let name = spec.name.clone();
        self.ask(Question::CheckHook(spec), move |core, answer| match answer {
            Answered::Done(Err(cause)) => {
                then(core, Err(Code::Hook.saying(format!("hook {name} does not load: {cause}"))))
            }
            _ => core.check_hooks(hooks, then),
        });
    }

    pub(crate) fn export(&self, op: &Op, name: &str, builtin: bool, content_type: &str) -> Result<Vec<u8>, Refusal> {
        op.require_admin()?;
        let hook = self.hook(name, builtin)?;
        if content_type.eq_ignore_ascii_case(CONFIG) {
            return Ok(hook.config.as_ref().map(|config| config.content.to_vec()).unwrap_or_default());
        }
        match (&hook.source, language_of(content_type)?) {
            (Some((language, _)), asked) if *language != asked => {
                Err(Code::BadValue.because(format!("{name} is {}", language.content_type())))
            }
            (source, _) => Ok(source.as_ref().map(|(_, source)| source.to_vec()).unwrap_or_default()),
        }
    }

    pub(crate) fn hook_definitions(&self) -> Vec<HookDefinition> {
        let define = |hook: &Hook| HookDefinition {
            name: hook.name.clone(),
            builtin: hook.is_builtin(),
            settings: super::hook_object(hook)
                .attrs
                .iter()
                // An attached server tells a built-in hook that the site has turned on from one that is on by default.
                .filter(|(attr, _)| !hook.is_builtin() || hook.attrs.contains(*attr))
                .map(|(attr, value)| Setting::new(attr, value.to_text()))
                .collect(),
            source: hook.source.clone(),
            config: hook.config.clone(),
        };
        self.bus.hooks.iter().map(define).collect()
    }

    pub(crate) fn apply_hooks(&mut self, op: Op, definitions: Vec<HookDefinition>) {
        let mut hooks = attempt!(self, op, op.require_admin().and_then(|()| self.plan_hooks(definitions)));
        let first_new = self.ticket();
        hooks.iter_mut().for_each(|hook| hook.refresh_spec(self.ticket()));
        let changed = hooks
            .iter()
            .filter(|hook| hook.spec.as_ref().is_some_and(|spec| spec.revision > first_new))
            .cloned()
            .collect();
        self.check_hooks(changed, move |core, checked| {
            attempt!(core, op, checked);
            let old = std::mem::replace(&mut core.bus.hooks, hooks);
            old.iter().chain(&core.bus.hooks).for_each(|hook| core.journal.touch(Row::Hook(hook.id)));
            core.link_hooks();
            core.log(
                "Svr",
                core.settings.name.clone(),
                format!("hooks applied at request of {}", core.at_server(op.name())),
            );
            core.done(op);
        });
    }

    /// Site hooks are as old as their place in the list. One that stays keeps its statistics and its workers.
    fn plan_hooks(&self, definitions: Vec<HookDefinition>) -> Result<Vec<Hook>, Refusal> {
        let bare = |mut hook: Hook| {
            (hook.attrs, hook.source, hook.config) = Default::default();
            hook
        };
        let mut hooks: Vec<_> = self.bus.hooks.iter().filter(|hook| hook.is_builtin()).cloned().map(bare).collect();
        for (HookDefinition { name, builtin, settings, source, config }, id) in
            definitions.into_iter().zip(self.bus.next_id()..)
        {
            let mut hook = if builtin {
                self.hook(&name, true)?.clone()
            } else {
                self.bus.get(&name).cloned().unwrap_or(Hook::new(id, name.clone()))
            };
            if !builtin {
                check_hook_name(&name)?;
                if hooks.iter().any(|known| known.name == name) {
                    return Err(Code::InvalidRequest.because(format!("there are two hooks named {name}")));
                }
                hook.id = id;
            }
            let mut hook = with_settings(&bare(hook), &self.read_settings(Kind::Hook, &settings, Access::Manager)?)?;
            hook.source = source.filter(|_| !builtin);
            hook.config = config.map(|file| read_config(&hook, file)).transpose()?;
            match hooks.iter_mut().find(|known| known.name == name) {
                Some(known) => *known = hook,
                None => hooks.push(hook),
            }
        }
        Ok(hooks)
    }
}
