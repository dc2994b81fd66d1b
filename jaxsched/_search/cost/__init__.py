"""The search that trades time against money or energy, under deadlines and a budget."""
