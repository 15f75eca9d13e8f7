"""The bundled games. `registry.py` lists them by name."""
