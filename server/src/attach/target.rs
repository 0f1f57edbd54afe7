//! The PBS server that Grapnel is attached to, and the forwarding hook in it. Only its own commands touch it.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use grapnel_core::forward::{self, Subscription};
use grapnel_hook_api::Event;
use grapnel_hook_api::event::Shape;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::process::Command;

use super::{HOST_HOME, SOCKET};

const SOURCE: &str = include_str!("forwarder.py");
/// Tells the forwarder, of any release, from a site's hook of the same name.
const MARK: &str = "# Grapnel's forwarder.";
const SETTINGS: &str = "SETTINGS: Any = ";
const HOOK: &str = "grapnel";
/// The forwarder gives up on a Grapnel that has said nothing for so many seconds.
const SILENCE: i64 = 5;
/// Seconds from the hooks' alarms to the forwarder's deadline, and from that to PBS's alarm.
const MARGIN: i64 = 5;
const COMMAND_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The folder of its `qmgr`.
    pub commands: PathBuf,
    /// The `PBS_CONF_FILE` that leads to it.
    pub conf_file: Option<PathBuf>,
    /// Requests go on unchecked while Grapnel gives no answer.
    pub accept_when_down: bool,
}

impl Target {
    pub(super) async fn run(&self, program: &str, arguments: &[&str], input: &str) -> Result<String> {
        let path = self.commands.join(program);
        let mut command = Command::new(&path);
        command.args(arguments).env_remove("PBS_CONF_FILE").envs(self.conf_file.iter().map(|it| ("PBS_CONF_FILE", it)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().with_context(|| format!("cannot run {}", path.display()))?;
        let finished = async {
            if let Some(mut stdin) = child.stdin.take() {
                _ = stdin.write_all(input.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let shown = format!("`{program} {}`", arguments.join(" "));
        let output = tokio::time::timeout(COMMAND_TIME, finished).await.with_context(|| format!("{shown} hangs"))??;
        ensure!(output.status.success(), "{shown} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    async fn qmgr(&self, directive: &str) -> Result<String> {
        self.run("qmgr", &["-c", directive], "").await
    }

    /// The forwarder's source, if its hook is there. An attach that was cut short leaves it empty.
    async fn installed(&self) -> Result<Option<String>> {
        // This fails if the server is down, which the next one cannot tell from a missing hook.
        self.qmgr("list server").await?;
        if let Err(error) = self.listing().await {
            let text = error.to_string();
            return if text.contains("not found") || text.contains("does not exist") { Ok(None) } else { Err(error) };
        }
        let source = self.qmgr(&format!("export hook {HOOK} application/x-python default")).await.unwrap_or_default();
        ensure!(
            source.trim().is_empty() || source.starts_with(MARK),
            "PBS has a hook of the site's that is named {HOOK}"
        );
        Ok(Some(source))
    }

    /// It changes whenever the hook's settings do.
    pub(super) async fn listing(&self) -> Result<String> {
        self.qmgr(&format!("list hook {HOOK}")).await
    }

    /// The socket of another running Grapnel, if PBS forwards to one.
    pub(super) async fn other_owner(&self, own: Option<&Path>) -> Result<Option<PathBuf>> {
        let source = self.installed().await?.unwrap_or_default();
        let settings = source.lines().find_map(|line| line.strip_prefix(SETTINGS)).unwrap_or_default();
        let settings: serde_json::Value = serde_json::from_str(settings).unwrap_or_default();
        let Some(socket) = settings["socket"].as_str().map(Path::new).filter(|socket| Some(*socket) != own) else {
            return Ok(None);
        };
        Ok(UnixStream::connect(socket).await.is_ok().then(|| socket.into()))
    }

    pub(super) async fn install(&self, socket: &Path, wanted: &Subscription) -> Result<()> {
        if let Some(other) = self.other_owner(Some(socket)).await? {
            bail!("PBS forwards to another Grapnel, at {}: detach that one first", other.display());
        }
        let patience = wanted.seconds.min(i64::from(i32::MAX) - 2 * MARGIN) + MARGIN;
        let (source, present) = (self.source(socket, patience), self.installed().await?);
        if present.is_none() {
            self.qmgr(&format!("create hook {HOOK}")).await?;
        }
        // Another Grapnel would keep its hook from the socket.
        if self.qmgr("list pbshook pbs_legacy_nodes").await.is_ok() {
            self.qmgr(&format!("set hook {HOOK} sandbox=false")).await?;
        }
        if present.as_ref() != Some(&source) {
            self.run("qmgr", &["-c", &format!("import hook {HOOK} application/x-python default -")], &source).await?;
        }
        let events = wanted.events.iter().map(|event| event.name()).collect::<Vec<_>>().join(",");
        // It comes after the site's own hooks, so that checkjob sees what they have done.
        self.qmgr(&format!("set hook {HOOK} enabled=true,order=1000,alarm={}", patience + MARGIN)).await?;
        self.qmgr(&match events.as_str() {
            "" => format!("unset hook {HOOK} event"),
            _ => format!("set hook {HOOK} event='{events}'"),
        })
        .await?;
        if let Some(freq) = wanted.freq {
            self.qmgr(&format!("set hook {HOOK} freq={freq}")).await?;
            self.cancel_timer().await?;
        }
        Ok(())
    }

    /// Setting `freq` starts a timer in OpenPBS's server even for a hook on hosts. It outlives the hook, and the
    /// server then spins on freed memory. Removing the `periodic` event, which the hook never had, ends it.
    async fn cancel_timer(&self) -> Result<String> {
        self.qmgr(&format!("set hook {HOOK} event-=periodic")).await
    }

    /// Jobs whose start was refused while Grapnel was down would wait for the scheduler's next round.
    pub(super) async fn wake_scheduler(&self) -> Result<()> {
        if self.qmgr("list server scheduling").await?.contains("scheduling = True") {
            self.qmgr("set server scheduling=true").await?;
        }
        Ok(())
    }

    /// Says what it did.
    pub(super) async fn uninstall(&self) -> Result<Vec<String>> {
        if self.installed().await?.is_none() {
            return Ok(vec!["PBS has no forwarding hook: nothing was changed.".into()]);
        }
        self.cancel_timer().await?;
        // With events on hosts, its name would stay taken until every host had answered.
        self.qmgr(&format!("unset hook {HOOK} event")).await?;
        self.qmgr(&format!("delete hook {HOOK}")).await?;
        Ok(vec![format!("Detached: PBS's hook {HOOK} is removed.")])
    }

    fn source(&self, socket: &Path, patience: i64) -> String {
        let entry = |event: Event| {
            let roles = event.def().roles.iter().map(|role| role.def());
            let roles: Vec<_> =
                roles.map(|role| (role.name, role.kind.name(), u8::from(role.shape == Shape::ByName))).collect();
            (event.def().number.to_string(), json!([event.name(), roles]))
        };
        // With no true, false or null in it, JSON is Python.
        let settings = json!({
            "socket": socket.to_string_lossy(),
            "host_socket": format!("{HOST_HOME}/{SOCKET}"),
            "silence": SILENCE,
            "patience": patience,
            "accept": u8::from(self.accept_when_down),
            "events": forward::EVENTS.iter().map(entry).collect::<serde_json::Map<_, _>>(),
        });
        SOURCE.replacen(&format!("{SETTINGS}None"), &format!("{SETTINGS}{settings}"), 1)
    }
}
