"""A site's own labelled images: reading and checking them, training on them, and measuring on them."""
