//! The simulator against the reference hub, and against hubs with planted bugs.

mod bugs;
mod correct;
mod planted;
