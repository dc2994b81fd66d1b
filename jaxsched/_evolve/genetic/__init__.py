"""The textbook memetic algorithm, and the recipe of the 2013 paper."""
