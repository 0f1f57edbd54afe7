//! `import` and `export`: a hook's source or config file, plain or in base64.

use std::fs::File;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use grapnel_hook_api::text;
use grapnel_wire::{Reply, Request};

use super::{Manager, Script, Transfer};
use crate::files::{describe, read_limited};
use crate::session::{Outcome, Stop};

/// Lines of 76 characters, as the `base64` program writes them.
pub fn base64_lines(content: &[u8]) -> String {
    content.chunks(57).map(|bytes| STANDARD.encode(bytes) + "\n").collect()
}

impl Manager<'_, '_> {
    pub(super) fn import(&mut self, transfer: Transfer, script: &mut Script) -> Outcome {
        let Transfer { hook, builtin, content_type, base64, file, extension } = transfer;
        let content = match &file {
            Some(file) => File::open(self.session.cwd.join(file)).and_then(read_limited),
            None if self.inline => read_limited(self.session.take_stdin()),
            None if base64 => script.paragraph(),
            None => script.remainder(),
        };
        let source = file.as_deref().unwrap_or("standard input");
        let mut content = match content {
            Ok(content) => content,
            Err(error) => return self.failed(1, &format!("{source} - {}", describe(&error)), ""),
        };
        if base64 {
            content.retain(|byte| !byte.is_ascii_whitespace());
            content = match STANDARD.decode(content) {
                Ok(content) => content,
                Err(error) => return self.failed(1, &format!("{source} is not base64"), &error.to_string()),
            };
        }
        if self.check_only {
            return Ok(());
        }
        let file_name = file.or(extension.map(|extension| text!("config.{extension}"))).unwrap_or_default();
        self.enqueue(hook.clone(), Request::Import { hook, builtin, content_type, file_name, content: content.into() })
    }

    pub(super) fn export(&mut self, transfer: Transfer) -> Outcome {
        let Transfer { hook, builtin, content_type, base64, file, .. } = transfer;
        self.settle()?;
        let response = self.session.ask(Request::Export { hook: hook.clone(), builtin, content_type })?;
        let content = match response.result {
            Ok(Reply::File(content)) if base64 => base64_lines(&content).into_bytes(),
            Ok(Reply::File(content)) => content.into_vec(),
            Ok(_) => return Err(Stop::unexpected_reply()),
            Err(refusal) => return self.refused(self.line, &hook, &refusal, &response.notes),
        };
        match file {
            Some(file) => std::fs::write(self.session.cwd.join(&file), content)
                .or_else(|error| self.failed(1, &format!("{file} - {}", describe(&error)), "")),
            None => self.session.write_bytes(&content),
        }
    }
}
