"""Judging a GPU program without a GPU: compiling it for an H100, counting, and emulating it."""
