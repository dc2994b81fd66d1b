"""Problems, schedules and results, with their validation and the checker."""
