"""Real control planes and simulated Google APIs on loopback, for the demo. tests/sandbox adds what only tests need."""
