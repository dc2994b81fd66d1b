"""Why a plan is as long or as late as it is, and what would help."""
