//! The names of the API's headers, in lower case, generated from `registry.json`.

include!(concat!(env!("OUT_DIR"), "/header.rs"));
