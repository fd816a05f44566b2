"""What a capture of robots.txt amounts to: who is bound, and who may do what for which use."""
