"""One face over time. Each module is a record and the kernel parts that keep it; `step` joins them in one call."""
