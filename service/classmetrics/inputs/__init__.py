"""From a body, a file or Python data to evidence: one file a format, and each rule once."""
