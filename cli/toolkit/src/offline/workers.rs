//! The real worker pool, called from plain code. Many offline servers may share it, one call at a time.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use anyhow::{Context, Result};
use grapnel_hook_api::{HookSpec, Invocation, Outcome, Text, ToText};
use grapnel_runtime::{Listener, Pool, PoolSettings};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

use super::SERVER_NAME;

pub struct Workers {
    pool: Pool,
    tasks: LocalSet,
    runtime: Runtime,
    /// Every spec in use. Its revision is its position, since those of different servers collide.
    specs: RefCell<Vec<Arc<HookSpec>>>,
    servers: Cell<u64>,
    folder: TempDir,
}

impl Workers {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("grapnel-").tempdir().context("cannot make a temporary folder")?;
        let (home, conf_file) = (folder.path().display(), folder.path().join("pbs.conf"));
        std::fs::write(&conf_file, format!("PBS_SERVER={SERVER_NAME}\nPBS_HOME={home}\nPBS_EXEC={home}\n"))?;
        let settings = PoolSettings {
            worker: std::env::current_exe()?.with_file_name("grapnel-worker"),
            folder: folder.path().join("hooks"),
            conf_file,
            commands: None,
            socket: None,
            private: Vec::new(),
        };
        std::fs::create_dir(&settings.folder)?;
        let (runtime, tasks) = (Builder::new_current_thread().enable_all().build()?, LocalSet::new());
        let pool = tasks.block_on(&runtime, async { Pool::new(settings) }).context("cannot start hook workers")?;
        Ok(Self { pool, tasks, runtime, specs: RefCell::default(), servers: Cell::new(0), folder })
    }

    pub fn path(&self, name: &str) -> Text {
        self.folder.path().join(name).display().to_text()
    }

    /// What a new server adds to its `config_version`, so that no worker answers from another server's cache.
    pub fn next_version_base(&self) -> u64 {
        self.servers.replace(self.servers.get() + 1) << 32
    }

    /// The one spec that stands for all that are equal to this but for their revision.
    pub fn shared(&self, mut spec: HookSpec) -> Arc<HookSpec> {
        let mut specs = self.specs.borrow_mut();
        for known in specs.iter() {
            spec.revision = known.revision;
            if **known == spec {
                return known.clone();
            }
        }
        spec.revision = specs.len() as u64;
        specs.push(Arc::new(spec));
        specs[specs.len() - 1].clone()
    }

    /// Whether each hook compiles and can be confined. They are started side by side.
    pub fn check(&self, hooks: impl Iterator<Item = Arc<HookSpec>>) -> Result<(), String> {
        let start = |hook| {
            let pool = self.pool.clone();
            self.tasks.spawn_local(async move { pool.check(&hook).await })
        };
        let checks: Vec<_> = hooks.map(start).collect();
        self.tasks.block_on(&self.runtime, async {
            let mut result = Ok(());
            for check in checks {
                result = result.and(check.await.unwrap_or_else(|error| Err(error.to_string())));
            }
            result
        })
    }

    pub fn call(&self, hook: &Arc<HookSpec>, invocation: &Invocation, listener: &mut impl Listener) -> Outcome {
        self.tasks.block_on(&self.runtime, self.pool.call(hook, invocation, listener))
    }
}
