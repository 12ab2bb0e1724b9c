"""What fleetui predicts, compared with what the real ApplicationSet controller does."""
