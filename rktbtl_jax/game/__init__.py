"""The rules of the duel: parameters, state, starts, the tick and the observation."""
