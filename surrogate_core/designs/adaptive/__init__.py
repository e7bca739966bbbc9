"""The adaptive design, which places each batch of points where a model is least sure."""
