"""Files that survive a crash, and the record of what made them."""
