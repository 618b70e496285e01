"""Every older stored format, converted as it is opened. No other package knows one."""
