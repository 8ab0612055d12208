"""Top-ups of prepaid accounts through Stripe Checkout."""
