"""What every part may use: HTML, errors, the hiding of secrets, dates and the course's files."""
