"""Has other programs run our plans. Each engine is imported only when it is used."""
