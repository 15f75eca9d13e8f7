"""Playing matches of any game: single steps, `Env`, rollouts and datasets."""
