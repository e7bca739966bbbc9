"""`AutoSurrogate`, which fits many candidate models and averages the best of them."""
