"""Payment from a wallet, by x402 or MPP, through a facilitator that the site names."""
