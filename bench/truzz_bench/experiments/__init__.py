"""One module for each experiment; main.py lists them."""
