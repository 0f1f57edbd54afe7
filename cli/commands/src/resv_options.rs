//! The options that `pbs_rsub` and `pbs_ralter` share.

use grapnel_hook_api::attribute::resv;
use grapnel_hook_api::{Attr, ToText};
use grapnel_wire::Setting;

use crate::arguments::Arguments;
use crate::lists;
use crate::options::{attribute, checked, time};
use crate::session::{Outcome, Session};

const RESV_OPTIONS: [(&str, Attr); 8] = [
    ("g", resv::GROUP_LIST),
    ("G", resv::AUTHORIZED_GROUPS),
    ("H", resv::AUTHORIZED_HOSTS),
    ("m", resv::MAIL_POINTS),
    ("M", resv::MAIL_USERS),
    ("N", resv::NAME),
    ("u", resv::USER_LIST),
    ("U", resv::AUTHORIZED_USERS),
];

pub fn resv_settings(session: &mut Session, arguments: &Arguments) -> Outcome<Vec<Setting>> {
    let mut settings = Vec::new();
    let start = arguments.value("R").map(|start| time(&session.calendar(), "R", start)).transpose()?;
    settings.extend(start.map(|start| Setting::new(resv::START, start.to_text())));
    for (option, value) in arguments.iter() {
        match (option, attribute(&RESV_OPTIONS, option)) {
            ("E", _) => {
                let calendar = session.calendar().on_day_of(start.unwrap_or(session.now));
                settings.push(Setting::new(resv::END, time(&calendar, option, value)?.to_text()));
            }
            ("D", _) => settings.push(Setting::new(resv::DURATION, value)),
            ("l", _) => settings.extend(lists::resources(resv::RESOURCE_LIST, value)?),
            ("q", _) => session.require_server(value.trim_start_matches('@'))?,
            (_, Some(attr)) => settings.push(checked(option, attr, value)?),
            (_, None) => {}
        }
    }
    Ok(settings)
}
