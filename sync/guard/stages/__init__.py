"""The stages of a pass: read, decide, confirm, plan, apply, commit."""
