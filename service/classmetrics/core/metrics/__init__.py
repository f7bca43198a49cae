"""Each metric's value and influence. `registry.py` declares them all."""
