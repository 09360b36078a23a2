"""What the everyday tests share: reading samples, and the form of their results."""
