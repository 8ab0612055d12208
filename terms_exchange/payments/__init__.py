"""Ways to pay: the contract that each meets, the registry, and vouchers."""
