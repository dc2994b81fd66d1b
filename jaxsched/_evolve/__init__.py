"""The generation loop, its operators and its recipes."""
