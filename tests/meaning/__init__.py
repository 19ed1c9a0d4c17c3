"""What the input means, through every interface."""
