"""Long runs that measure speed and accuracy. docs/ gives the command for each figure."""
