"""Faster ways to compute with the stock encoder's weights. `path.py` chooses among them."""
