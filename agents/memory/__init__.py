"""Memory: short facts that an agent keeps about one person, from one conversation to the next."""
