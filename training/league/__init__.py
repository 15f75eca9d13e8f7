"""Who the learner plays against, and the aids that it gets, as a wrapper of `rk.Env`."""
