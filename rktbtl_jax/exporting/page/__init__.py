"""A page in which a person fights a pilot, with no server. See docs/architecture.md."""
