"""Single-use coupons: a payment method that uses only what docs/payment-methods.md describes."""
