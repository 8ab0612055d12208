"""Operators' accounts, prepaid or billed in arrears, and monthly statements."""
