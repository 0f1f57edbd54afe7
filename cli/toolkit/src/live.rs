//! The live server that `PBS_CONF_FILE` names.

use anyhow::{Context, Result};
use grapnel_commands::{Client, Server};
use grapnel_wire::{Reply, Request};

pub struct Live(Client);

impl Live {
    pub fn from_env() -> Self {
        Self(Client::from_env())
    }

    /// A refusal is an error.
    pub fn ask(&mut self, request: Request) -> Result<Reply> {
        let response = self.0.ask(request).context("cannot connect to server")?;
        response.notes.iter().for_each(|note| eprintln!("grapnel: {note}"));
        Ok(response.result?)
    }
}
