//! A run's files before and after it. Whatever a user could have named or filled is left to a chore.

use std::collections::HashSet;
use std::fs;
use std::rc::Rc;

use grapnel_core::{Launch, RunId};
use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Answer, Kind, Query, Text};

use super::follow::Follower;
use super::link::Link;
use super::record::{self, Record};
use super::{blocking, log};
use crate::driver::Driver;
use crate::job::folder;
use crate::job::protocol::{Chore, Command, Event, Identity, Task};

async fn chore(driver: &Driver, identity: Identity, chore: Chore) -> Result<(), String> {
    let mut link = Link::fork(&driver.runs, None).await.map_err(|error| error.to_string())?;
    link.send(&Task::Chore(identity, chore), &[]).await;
    match link.receive().await {
        Some(Event::Done(done)) => done,
        _ => Err("the process that was to do it has gone".into()),
    }
}

pub async fn copy(
    driver: &Driver,
    user: &Text,
    group: &str,
    make_folder: Option<Text>,
    paths: Vec<(Text, Text)>,
) -> Result<(), String> {
    chore(driver, driver.users.identity(user, group).await?, Chore::Copy { make_folder, paths }).await
}

/// Removes the run's folder and record, and then `paths` as their owner, who is a user and a group.
pub async fn clean(driver: &Driver, run: &RunId, owner: Option<(Text, Text)>, paths: Vec<Text>) {
    let mut cleaned = remove_run(driver, run).await;
    if let Some((user, group)) = owner.filter(|_| !paths.is_empty()) {
        let remove =
            async |identity: Result<_, _>| chore(driver, identity?, Chore::Remove { empty: None, paths }).await;
        cleaned = cleaned.and(remove(driver.users.identity(&user, &group).await).await);
    }
    if let Err(cause) = cleaned {
        log(driver, run, format!("cannot clean up: {cause}"));
    }
}

pub async fn remove_run(driver: &Driver, run: &RunId) -> Result<(), String> {
    let path = driver.runs.record(run);
    let attempt = || {
        let path = path.clone();
        blocking(move || {
            let record = Record::read(&path)?;
            let left = record.place.filter(|place| folder::remove(&place.folder).is_err());
            if left.is_none() {
                // A supervisor that was killed has left its socket.
                if record.begun && record.result.is_none() {
                    _ = fs::remove_file(path.with_file_name(record.socket));
                }
                _ = fs::remove_file(path);
            }
            Ok(left)
        })
    };
    let Some(place) = attempt().await.map_err(|error| error.to_string())? else { return Ok(()) };
    let identity = Identity { uid: place.uid, gid: place.gid, groups: Vec::new() };
    chore(driver, identity, Chore::Remove { empty: Some(place.folder.join(Launch::TMP)), paths: Vec::new() }).await?;
    match attempt().await {
        Ok(None) => Ok(()),
        _ => Err(format!("{} is not empty", place.folder.display())),
    }
}

/// Ends the runs that the core no longer follows: the last server died between storing that and acting on it.
pub fn sweep(driver: &Rc<Driver>, adopted: &HashSet<RunId>) {
    let names = fs::read_dir(&driver.runs.records).into_iter().flatten().flatten().map(|entry| entry.file_name());
    for run in names.filter_map(|name| record::run_of(name.to_str()?)).filter(|run| !adopted.contains(run)) {
        // A job that is still exiting may need its files, and the core will have them removed.
        let job = driver.core.borrow().answer(&Query::Find { kind: Kind::Job, name: run.job.clone() });
        let is_exiting = matches!(job, Answer::Object(Some(job)) if job.attrs.text(job::STATE) == Some("E"));
        let follower = Follower::new(driver, run.clone());
        let driver = driver.clone();
        driver.runs.live.borrow()[&run].command(Command::Terminate { delay_seconds: 0, message: None });
        tokio::task::spawn_local(async move {
            follower.adopt().await;
            if !is_exiting {
                clean(&driver, &run, None, Vec::new()).await;
            }
        });
    }
}
