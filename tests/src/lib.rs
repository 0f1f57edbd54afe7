//! Tests of Grapnel through its real programs.
