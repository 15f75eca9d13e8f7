"""Pilots: functions `(key, state, seat, params) -> action`, scripted or trained."""
