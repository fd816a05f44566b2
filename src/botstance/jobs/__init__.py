"""The jobs on one robots.txt, and `bots update`. Each reads its input, then asks the pure tiers."""
