"""Suspicions that the input means something else. `checks.py` lists them, and judges them."""
