"""The field's own suites, from their makers' packages. Each is written as a user's would be."""
