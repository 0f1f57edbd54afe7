//! The PBS commands of Grapnel.
