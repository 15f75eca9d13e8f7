"""The stages of a tick for classic rockets, whose hulls are capsules."""
