// Fetches a URL with a stock client, set up as its own guide says, and prints the answer.
import { privateKeyToAccount } from "viem/accounts";

const clients = {
  async x402(account) {
    const { wrapFetchWithPaymentFromConfig } = await import("@x402/fetch");
    const { ExactEvmScheme } = await import("@x402/evm");
    const schemes = [{ network: "eip155:8453", client: new ExactEvmScheme(account) }];
    return wrapFetchWithPaymentFromConfig(fetch, { schemes });
  },
  async mppx(account) {
    const { Mppx, evm } = await import("mppx/client");
    const methods = [evm.charge({ account, currencies: [evm.assets.base.USDC] })];
    return Mppx.create({ methods, polyfill: false }).fetch;
  },
};

const { client, key, url } = JSON.parse(process.argv[2]);
const payingFetch = await clients[client](privateKeyToAccount(key));
const response = await payingFetch(url);
const headers = Object.fromEntries(response.headers);
console.log(JSON.stringify({ status: response.status, headers, text: await response.text() }));
