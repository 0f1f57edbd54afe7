//! A site's folder, loaded into an empty server. A mistake is told with its file, line and cause.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use grapnel_hook_api::attribute::hook;
use grapnel_wire::{Reply, Request, Setting};

use super::{Offline, Restraint, Workers};

pub struct Site {
    pub folder: PathBuf,
}

impl Site {
    pub const FILE: &str = "site.qmgr";

    pub fn open(folder: &Path) -> Result<Self> {
        ensure!(folder.is_dir(), "{} is not a folder: a site is a folder with a {}", folder.display(), Self::FILE);
        ensure!(folder.join(Self::FILE).exists(), "{} has no {}", folder.display(), Self::FILE);
        Ok(Self { folder: folder.into() })
    }

    /// The server is not yet furnished. A variant is a further script in the folder.
    pub fn load<'a>(
        &self,
        workers: &'a Workers,
        restraint: &'a dyn Restraint,
        start: i64,
        variant: Option<&Path>,
    ) -> Result<Offline<'a>> {
        // Each import would start a worker that the next directive makes useless, so the hooks are checked
        // at the end, side by side. Only a site with a fault is loaded again, to find its line.
        let mut server = Offline::new(workers, restraint, start);
        server.unchecked = Some(BTreeMap::new());
        let loaded = self.run_scripts(&mut server, variant);
        let hooks = server.unchecked.take().unwrap_or_default();
        let Err(fault) = loaded.and_then(|()| server.check(hooks.into_values()).map_err(|cause| anyhow!(cause))) else {
            return Ok(server);
        };
        self.run_scripts(&mut Offline::new(workers, restraint, start), variant)?;
        Err(fault.context(self.folder.join(Self::FILE).display().to_string()))
    }

    /// Names each hook that can never be called, since all then passes as if it had accepted.
    pub fn warn_of_unfinished(server: &mut Offline<'_>) -> Result<()> {
        let Reply::Hooks(hooks) = server.manage(Request::Hooks)? else { return Ok(()) };
        for hook in hooks.iter().filter(|hook| !hook.builtin) {
            let is_event = |setting: &&Setting| setting.name == hook::EVENT.name();
            if hook.source.is_none() {
                eprintln!("grapnel: hook {} is never called: no `import hook` gives it a script", hook.name);
            } else if hook.settings.iter().find(is_event).is_none_or(|it| it.value.trim_matches('"').is_empty()) {
                eprintln!("grapnel: hook {} is never called: it has no event", hook.name);
            }
        }
        Ok(())
    }

    fn run_scripts(&self, server: &mut Offline<'_>, variant: Option<&Path>) -> Result<()> {
        for path in [Path::new(Self::FILE)].into_iter().chain(variant).map(|name| self.folder.join(name)) {
            let script = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let result = server.qmgr(&script, &self.folder);
            result.map_err(|mistake| anyhow!("{}:{}: {}", path.display(), mistake.line, mistake.message))?;
        }
        Ok(())
    }
}
