"""Pictures, one module each. Matplotlib is imported only to draw one."""
