"""Which machines and links a budget should make faster."""
