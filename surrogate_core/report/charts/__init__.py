"""The report's figures: what each one shows, and how Plotly and Matplotlib draw it."""
