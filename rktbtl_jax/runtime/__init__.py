"""The process and its machine: devices, hosts, cores and the compilation cache."""
