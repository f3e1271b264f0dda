"""The learner's working folder: their own copies of the lessons, and how new versions reach those copies."""
