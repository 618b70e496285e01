"""Files to examples. A corpus that is a plain table needs only a spec, and no reader."""
