"""One small rule for each kind of mistake. A rule notes its problem on the case, and mends what it can."""
