"""Where a problem's values come from: a formula, a simulator or a table."""
