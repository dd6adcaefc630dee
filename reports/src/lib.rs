//! The hubcheck report model and its renderers.
