"""Taking a run or a sweep from its start to its end, on any number of devices."""
