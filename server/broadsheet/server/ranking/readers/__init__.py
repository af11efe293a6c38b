"""What ranking knows of one reader: a summary of their events, and the profile made from it."""
