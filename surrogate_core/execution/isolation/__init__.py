"""Running trials in supervised processes of their own."""
