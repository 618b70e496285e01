"""Published fact checks of the claim that a post makes."""
