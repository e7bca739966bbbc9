"""From a study file to a validated study, and on to its trials and their keys."""
