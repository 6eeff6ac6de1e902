"""What faces the hospital: listener, routing, images, result objects, senders and console."""
