"""Planning: turning a checked study into blocks of keyed tasks."""
