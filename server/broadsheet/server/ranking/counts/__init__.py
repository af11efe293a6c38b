"""The site's running counts, and the signals that are read from them."""
