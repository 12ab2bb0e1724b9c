"""Working out which Applications an ApplicationSet makes, as far as that can be done without Argo CD."""
