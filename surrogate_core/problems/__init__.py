"""The built-in suites of test problems, and the noise that a study can add to any problem."""
