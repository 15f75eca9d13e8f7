"""The names of the files in a run's folder that other commands read too."""

POLICY_SUFFIX = ".safetensors"
POLICY_FILE = f"policy{POLICY_SUFFIX}"
SETTINGS_FILE, SNAPSHOTS, CHECKPOINTS = "settings.toml", "snapshots", "checkpoints"
PARTS = "parts"  # of a sweep whose runs differ in their shape
