"""What is due, what it will cost, and what each job is told."""
