"""What the nodes that call servers share."""
