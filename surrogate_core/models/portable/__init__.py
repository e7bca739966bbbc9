"""Fitted models as plain arrays, with the NumPy code that predicts from them.

Our estimators predict through these parts, an output folder stores their arrays, and an exported
file is their source followed by those arrays. So they import only NumPy and the standard library.

A part has `mean(X)` and `gradient(X)`, for points X of shape (m, d). One that knows its error also
has `std(X)`, of the noise-free function, and `noise(X)`.
"""
