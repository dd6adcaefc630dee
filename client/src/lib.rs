//! Protocol actors, transport and operator actions for ANet hubs.
