"""What users get: files of problems and plans, and the page to hand out."""
