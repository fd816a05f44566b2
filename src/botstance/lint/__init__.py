"""The lint rules, what they read, and their proven repairs."""
