"""Calling users' own functions and commands, without ever paying for a call twice.

A `Caller` looks each point up in the simulator's `Ledger`. If the call is not there, it has a
`Command` or a `FunctionProcess` make it, in a private `Workspace`, and adds it to the ledger.
"""
